#include "quadriga/metrics/ngrams.h"

#include <unicode/uchar.h>
#include <unicode/unistr.h>

namespace quadriga {

std::u32string characters_of(std::string_view text) {
  const auto units = icu::UnicodeString::fromUTF8(text);
  std::u32string characters;
  for (int32_t at = 0; at < units.length(); at = units.moveIndex32(at, 1)) {
    characters += static_cast<char32_t>(units.char32At(at));
  }
  return characters;
}

bool separates_words(char32_t character) { return u_isspace(static_cast<UChar32>(character)) != 0; }

Overlap ngram_overlap(std::u32string_view output, std::u32string_view reference, size_t order) {
  Overlap overlap;
  std::unordered_map<std::u32string_view, int64_t> unmatched;
  for (size_t at = 0; at + order <= reference.size(); ++at) {
    ++overlap.reference;
    ++unmatched[reference.substr(at, order)];
  }
  for (size_t at = 0; at + order <= output.size(); ++at) {
    ++overlap.output;
    const auto found = unmatched.find(output.substr(at, order));
    if (found != unmatched.end() && found->second-- > 0) ++overlap.shared;
  }
  return overlap;
}

}  // namespace quadriga
