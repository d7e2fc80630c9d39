#include "quadriga/text/characters.h"

#include <unicode/uchar.h>

#include <array>
#include <cstdint>

namespace quadriga::tokenization {
namespace {

constexpr int kCategoryVersion = 8;

bool within(char32_t code, char32_t first, char32_t last) { return code >= first && code <= last; }

uint32_t category(char32_t code) { return U_GET_GC_MASK(static_cast<UChar32>(code)); }

bool has(char32_t code, UProperty property) {
  return u_hasBinaryProperty(static_cast<UChar32>(code), property) != 0;
}

// The category in Unicode 8: some characters have changed theirs since.
uint32_t old_category(char32_t code) {
  switch (code) {
    case 0x166D:
    case 0x111C9:
      return U_GC_PO_MASK;
    case 0x1734:
    case 0x1171E:
      return U_GC_MN_MASK;
    case 0x1CF2:
    case 0x1CF3:
    case 0xA9BD:
      return U_GC_MC_MASK;
    case 0x1885:
    case 0x1886:
      return U_GC_LO_MASK;
    default:
      return category(code);
  }
}

bool had_category(char32_t code, uint32_t mask) {
  return (old_category(code) & mask) != 0 && assigned_by(code, kCategoryVersion);
}

}  // namespace

bool assigned_by(char32_t code, int version) {
  std::array<uint8_t, U_MAX_VERSION_LENGTH> age{};
  u_charAge(static_cast<UChar32>(code), age.data());
  return age[0] != 0 && age[0] <= version;
}

bool is_space(char32_t code) {
  if (code < 0x80) return code == ' ' || within(code, '\t', '\r');
  return has(code, UCHAR_WHITE_SPACE);
}

bool is_letter(char32_t code) {
  return code < 0x80 ? within(code | 0x20, 'a', 'z') : (category(code) & U_GC_L_MASK) != 0;
}

bool is_number(char32_t code) {
  return code < 0x80 ? within(code, '0', '9') : (category(code) & U_GC_N_MASK) != 0;
}

bool is_word_character(char32_t code) {
  if (code < 0x80) return is_letter(code) || is_number(code) || code == '_';
  return (category(code) & (U_GC_M_MASK | U_GC_ND_MASK | U_GC_PC_MASK)) != 0 ||
         has(code, UCHAR_ALPHABETIC) || has(code, UCHAR_JOIN_CONTROL);
}

bool is_ideograph(char32_t code) {
  // Extension E starts at U+2B820, but `tokenizers` starts it at U+2B920.
  return within(code, 0x3400, 0x4DBF) || within(code, 0x4E00, 0x9FFF) ||
         within(code, 0xF900, 0xFAFF) || within(code, 0x20000, 0x2A6DF) ||
         within(code, 0x2A700, 0x2B81F) || within(code, 0x2B920, 0x2CEAF) ||
         within(code, 0x2F800, 0x2FA1F);
}

bool is_punctuation(char32_t code) {
  if (code < 0x80) return within(code, '!', '~') && !is_letter(code) && !is_number(code);
  return had_category(code, U_GC_P_MASK);
}

bool is_control(char32_t code) {
  if (code < 0x80) return !within(code, ' ', '~') && code != '\t' && code != '\n' && code != '\r';
  return had_category(code, U_GC_CC_MASK | U_GC_CF_MASK | U_GC_CO_MASK);
}

bool is_nonspacing_mark(char32_t code) { return code >= 0x80 && had_category(code, U_GC_MN_MASK); }

bool is_mark(char32_t code) {
  if (within(code, 0x1885, 0x1886)) return true;  // marks since Unicode 9
  return (old_category(code) & U_GC_M_MASK) != 0 && assigned_by(code, kNormalFormVersion);
}

}  // namespace quadriga::tokenization
