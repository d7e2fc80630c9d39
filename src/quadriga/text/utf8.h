#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

// Text is checked once, where it enters. All that follows the checks takes well-formed UTF-8.
namespace quadriga::tokenization {

// The length of the longest well-formed prefix.
size_t well_formed_length(std::string_view bytes);

// With U+FFFD in place of each ill-formed sequence.
std::string repaired(std::string_view bytes);

inline bool is_ascii(char byte) { return static_cast<uint8_t>(byte) < 0x80; }
inline bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return is_ascii(byte); });
}

inline bool starts_character(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) != 0x80; }

// Where the character that starts at `at` ends.
inline uint32_t after(std::string_view text, uint32_t at) {
  return at + std::max(1, std::countl_one(static_cast<uint8_t>(text[at])));
}

// Where the character that ends at `at` starts.
inline uint32_t before(std::string_view text, uint32_t at) {
  do --at;
  while (!starts_character(text[at]));
  return at;
}

inline char32_t character_at(std::string_view text, uint32_t at) {
  const auto lead = static_cast<uint8_t>(text[at]);
  if (lead < 0x80) return lead;
  const int length = std::countl_one(lead);
  char32_t code = lead & (0x7F >> length);
  for (int i = 1; i < length; ++i) code = code << 6 | (text[at + i] & 0x3F);
  return code;
}

// The end of the run of characters from `at` that pass `test`.
template <class Test>
uint32_t skip_forward(std::string_view text, uint32_t at, const Test& test) {
  while (at < text.size() && test(character_at(text, at))) at = after(text, at);
  return at;
}

// The start of the run of characters up to `at` that pass `test`.
template <class Test>
uint32_t skip_backward(std::string_view text, uint32_t at, const Test& test) {
  while (at > 0 && test(character_at(text, before(text, at)))) at = before(text, at);
  return at;
}

// One character's bytes.
class Utf8 {
 public:
  explicit Utf8(char32_t code);
  std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, 4> bytes_{};
  uint32_t size_ = 0;
};

}  // namespace quadriga::tokenization
