#pragma once

#include <functional>
#include <string>
#include <vector>

#include "quadriga/text/spec.h"

namespace quadriga::tokenization {

// Turns tokens into the strings that, joined, make the text.
using Decoder = std::function<void(std::vector<std::string>&)>;

Decoder make_decoder(const Spec& spec);

// Closes up English punctuation and contractions, as clean_up_tokenization_spaces does.
void clean_up_spaces(std::string& text);

}  // namespace quadriga::tokenization
