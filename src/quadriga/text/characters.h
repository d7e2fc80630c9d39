#pragma once

// Classes of characters, as the `tokenizers` library draws them. It takes them from tables of
// several Unicode versions, and the ids that a model was trained on depend on that.
namespace quadriga::tokenization {

// Whether Unicode had assigned the character by this major version.
bool assigned_by(char32_t code, int version);

// By ICU's own version of Unicode.
bool is_space(char32_t code);
bool is_letter(char32_t code);
bool is_number(char32_t code);
bool is_word_character(char32_t code);  // \w
bool is_ideograph(char32_t code);       // the CJK blocks that BERT sets apart

// By Unicode 8.
bool is_punctuation(char32_t code);  // with the ASCII symbols
bool is_control(char32_t code);      // Cc, Cf or Co, but not a tab or a line end
bool is_nonspacing_mark(char32_t code);

// By Unicode 9, as the normal forms are.
constexpr int kNormalFormVersion = 9;
bool is_mark(char32_t code);

}  // namespace quadriga::tokenization
