#include "quadriga/metrics/bleu_tokens.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <utility>

#include "quadriga/base/strings.h"
#include "quadriga/metrics/ngrams.h"

namespace quadriga {
namespace {

using Text = std::u32string;
using Test = bool (*)(char32_t);

bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }
bool is_no_digit(char32_t c) { return !is_digit(c); }
bool is_stop(char32_t c) { return c == '.' || c == ','; }
bool is_hyphen(char32_t c) { return c == '-'; }
bool is_symbol(char32_t c) {
  return std::u32string_view(UR"(!"#$%&()*+/:;<=>?@[\]^_`{|}~)").contains(c);
}

// The first range is what sacreBLEU has in effect where it means the ideographs past U+FFFF.
bool is_chinese(char32_t c) {
  static constexpr auto kRanges = std::to_array<std::pair<char32_t, char32_t>>({{0x2001, 0x2A6D},
                                                                                {0x2E80, 0x2FDF},
                                                                                {0x2FF0, 0x303F},
                                                                                {0x3100, 0x312F},
                                                                                {0x31A0, 0x31EF},
                                                                                {0x3200, 0x4DB5},
                                                                                {0x4E00, 0x9FBB},
                                                                                {0xF900, 0xFA2D},
                                                                                {0xFA30, 0xFA6A},
                                                                                {0xFA70, 0xFAD9},
                                                                                {0xFE10, 0xFE1F},
                                                                                {0xFE30, 0xFE4F},
                                                                                {0xFF00, 0xFFEF}});
  return std::ranges::any_of(kRanges, [c](auto r) { return r.first <= c && c <= r.second; });
}

void replace_all(Text& text, std::u32string_view from, std::u32string_view to) {
  for (size_t at = text.find(from); at != Text::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

Text set_apart(const Text& text, Test test) {
  Text spaced;
  for (const char32_t c : text) spaced += test(c) ? Text{' ', c, ' '} : Text{c};
  return spaced;
}

// Sets apart one side (0 or 1) of each such pair. Pairs do not overlap, which shows in "a.,5".
Text set_apart_in_pairs(const Text& text, Test left, Test right, int side) {
  Text spaced;
  for (size_t at = 0; at < text.size(); ++at) {
    const char32_t first = text[at];
    if (at + 1 < text.size() && left(first) && right(text[at + 1])) {
      const char32_t second = text[++at];
      spaced += side == 0 ? Text{' ', first, ' ', second} : Text{first, ' ', second, ' '};
    } else {
      spaced += first;
    }
  }
  return spaced;
}

// Full stops and commas stay between digits, and hyphens stay unless they follow one.
Text space_punctuation(Text text) {
  text = set_apart(text, is_symbol);
  text = set_apart_in_pairs(text, is_no_digit, is_stop, 1);
  text = set_apart_in_pairs(text, is_stop, is_no_digit, 0);
  return set_apart_in_pairs(text, is_digit, is_hyphen, 1);
}

void trim_end(Text& text) {
  while (!text.empty() && separates_words(text.back())) text.pop_back();
}

Text space_13a(Text text) {
  trim_end(text);
  replace_all(text, U"<skipped>", U"");
  replace_all(text, U"-\n", U"");
  replace_all(text, U"&quot;", U"\"");
  replace_all(text, U"&amp;", U"&");
  replace_all(text, U"&lt;", U"<");
  replace_all(text, U"&gt;", U">");
  return space_punctuation(U' ' + text + U' ');
}

Text space_chinese(Text text) {
  trim_end(text);
  text.erase(text.begin(), std::ranges::find_if_not(text, separates_words));
  return space_punctuation(set_apart(text, is_chinese));
}

Text space_characters(Text text) {
  text = set_apart(text, [](char32_t) { return true; });
  return text;
}

}  // namespace

TokenSpacer token_spacer_for(std::string_view language) {
  const std::string code = lower_case(language.substr(0, language.find_first_of("_-")));
  const auto is_among = [&](std::initializer_list<std::string_view> codes) {
    return std::ranges::contains(codes, code);
  };
  if (is_among({"zh", "zho", "chi", "cmn", "yue", "chinese"})) return space_chinese;
  if (is_among({"ja", "jpn", "japanese", "ko", "kor", "korean"})) return space_characters;
  return space_13a;
}

}  // namespace quadriga
