#pragma once

#include <string>
#include <string_view>

namespace quadriga {

// Puts white space between the tokens of a text.
using TokenSpacer = std::u32string (*)(std::u32string);

// sacreBLEU's `zh` for Chinese, its `char` for Japanese and Korean, and otherwise its `13a`.
TokenSpacer token_spacer_for(std::string_view language);

}  // namespace quadriga
