#pragma once

#include <string>

namespace quadriga {

// Porter's stem of a word of three or more of a-z and 0-9, with the changes that NLTK makes.
std::string porter_stem(std::string word);

}  // namespace quadriga
