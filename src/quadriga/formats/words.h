#pragma once

#include <string>
#include <string_view>
#include <vector>

// Text here is valid UTF-8, and white space is Unicode's.
namespace quadriga {

bool is_blank(std::string_view text);

// Splits at white space, then splits punctuation and currency signs off both ends of each part. A
// run of one mark (...) is one word. These stay whole: a part that is only marks, #tag, @name, -5,
// .5, and U.S.
std::vector<std::string> split_words(std::string_view text);

}  // namespace quadriga
