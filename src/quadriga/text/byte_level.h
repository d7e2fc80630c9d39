#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// What byte-level tokenizers take from GPT-2.
namespace quadriga::tokenization {

// The printable character that stands for a byte in a vocabulary.
std::string_view byte_symbol(char byte);
std::optional<char> symbol_byte(char32_t symbol);

constexpr char32_t kSpaceSymbol = U'\u0120';

// The end of the match, at `at`, of
// 's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
uint32_t byte_level_word_end(std::string_view text, uint32_t at);

}  // namespace quadriga::tokenization
