#include "quadriga/text/byte_level.h"

#include <vector>

#include "quadriga/text/characters.h"
#include "quadriga/text/utf8.h"

namespace quadriga::tokenization {
namespace {

// A byte that is visible in Latin-1 stands for itself; the others are numbered from U+0100.
struct Alphabet {
  Alphabet() {
    for (char32_t byte = 0; byte < 256; ++byte) {
      const bool visible = (byte >= '!' && byte <= '~') || (byte >= 0xA1 && byte != 0xAD);
      const auto symbol = visible ? byte : static_cast<char32_t>(bytes.size());
      if (!visible) bytes.emplace_back();
      bytes[symbol] = static_cast<char>(byte);
      symbols.emplace_back(symbol);
    }
  }

  std::vector<Utf8> symbols;
  std::vector<std::optional<char>> bytes = std::vector<std::optional<char>>(256);
};

const Alphabet& alphabet() {
  static const Alphabet instance;
  return instance;
}

enum class Kind : uint8_t { kLetter, kNumber, kSpace, kOther };

Kind kind_of(char32_t code) {
  if (is_letter(code)) return Kind::kLetter;
  if (is_number(code)) return Kind::kNumber;
  return is_space(code) ? Kind::kSpace : Kind::kOther;
}

}  // namespace

std::string_view byte_symbol(char byte) {
  return alphabet().symbols[static_cast<uint8_t>(byte)].view();
}

std::optional<char> symbol_byte(char32_t symbol) {
  return symbol < alphabet().bytes.size() ? alphabet().bytes[symbol] : std::nullopt;
}

uint32_t byte_level_word_end(std::string_view text, uint32_t at) {
  if (text[at] == '\'') {
    for (const std::string_view ending : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
      if (text.substr(at).starts_with(ending)) return at + ending.size();
    }
  }
  const uint32_t first = text[at] == ' ' && at + 1 < text.size() ? at + 1 : at;
  const Kind kind = kind_of(character_at(text, first));
  const uint32_t end =
      skip_forward(text, first, [&](char32_t code) { return kind_of(code) == kind; });
  if (kind != Kind::kSpace || end == text.size()) return end;
  // A run of spaces leaves its last one to what follows.
  return before(text, end) > at ? before(text, end) : end;
}

}  // namespace quadriga::tokenization
