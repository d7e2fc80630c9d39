#include "quadriga/text/utf8.h"

#include <unicode/utf8.h>

namespace quadriga::tokenization {
namespace {

// Moves `at` past one character, or past one ill-formed sequence and returns false.
bool step(std::string_view bytes, size_t& at) {
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  UChar32 code = 0;
  U8_NEXT(data, at, bytes.size(), code);  // NOLINT(bugprone-inc-dec-in-conditions)
  return code >= 0;
}

}  // namespace

size_t well_formed_length(std::string_view bytes) {
  size_t length = 0;
  for (size_t at = 0; at < bytes.size() && step(bytes, at);) length = at;
  return length;
}

std::string repaired(std::string_view bytes) {
  std::string text;
  for (size_t at = 0; at < bytes.size();) {
    const size_t start = at;
    text += step(bytes, at) ? bytes.substr(start, at - start) : "\uFFFD";
  }
  return text;
}

Utf8::Utf8(char32_t code) { U8_APPEND_UNSAFE(bytes_, size_, code); }

}  // namespace quadriga::tokenization
