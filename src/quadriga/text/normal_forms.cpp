#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <map>

#include "quadriga/text/characters.h"
#include "quadriga/text/icu_status.h"
#include "quadriga/text/normalizer.h"

// The three steps of Unicode Standard Annex 15, on ICU's tables. ICU's own normaliser tells where a
// whole run of changes came from, and offsets need that for each character.
namespace quadriga::tokenization {
namespace {

bool in_tables(char32_t code) { return code < 0x80 || assigned_by(code, kNormalFormVersion); }

int combining_class(const Edit& edit) {
  const int value = u_getCombiningClass(static_cast<UChar32>(edit.code));
  return value != 0 && in_tables(edit.code) ? value : 0;
}

void decompose(const icu::Normalizer2& tables, std::string_view text, std::vector<Edit>& edits) {
  icu::UnicodeString parts;
  for (uint32_t at = 0; at < text.size(); at = after(text, at)) {
    const char32_t code = character_at(text, at);
    if (code < 0x80 || tables.getDecomposition(static_cast<UChar32>(code), parts) == 0 ||
        !in_tables(code)) {
      edits.push_back({code, 1});
      continue;
    }
    for (int32_t i = 0; i < parts.length(); i = parts.moveIndex32(i, 1)) {
      edits.push_back({static_cast<char32_t>(parts.char32At(i)), i == 0 ? 1 : 0});
    }
  }
}

void order_marks(std::vector<Edit>& edits) {
  const auto is_starter = [](const Edit& edit) { return combining_class(edit) == 0; };
  for (auto last = edits.begin(); last != edits.end();) {
    const auto first = std::find_if_not(last, edits.end(), is_starter);
    last = std::find_if(first, edits.end(), is_starter);
    if (std::ranges::is_sorted(first, last, {}, combining_class)) continue;
    std::multimap<int, Edit> marks;  // keeps the order within a class
    for (auto mark = first; mark != last; ++mark) marks.emplace(combining_class(*mark), *mark);
    std::ranges::transform(marks, first, [](const auto& mark) { return mark.second; });
  }
}

void compose(const icu::Normalizer2& tables, std::vector<Edit>& edits) {
  size_t kept = 0;
  Edit* starter = nullptr;
  int blocking_class = -1;  // of the last character kept after the starter
  for (const Edit edit : edits) {
    const int own_class = combining_class(edit);
    if (starter != nullptr && blocking_class < own_class) {
      const UChar32 pair =
          tables.composePair(static_cast<UChar32>(starter->code), static_cast<UChar32>(edit.code));
      if (pair >= 0 && in_tables(pair)) {
        *starter = {static_cast<char32_t>(pair), starter->consumed + edit.consumed};
        continue;
      }
    }
    if (own_class == 0) starter = &edits[kept];
    blocking_class = own_class == 0 ? -1 : own_class;
    edits[kept++] = edit;
  }
  edits.resize(kept);
}

}  // namespace

void to_normal_form(NormalForm form, AlignedText& text) {
  if (is_ascii(text.bytes)) return;
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* tables = form == NormalForm::kNfkc || form == NormalForm::kNfkd
                                       ? icu::Normalizer2::getNFKCInstance(status)
                                       : icu::Normalizer2::getNFCInstance(status);
  check(status);

  thread_local std::vector<Edit> edits;
  edits.clear();
  decompose(*tables, text.bytes, edits);
  order_marks(edits);
  if (form == NormalForm::kNfc || form == NormalForm::kNfkc) compose(*tables, edits);
  apply_edits(edits, text);
}

}  // namespace quadriga::tokenization
