#include "quadriga/formats/words.h"

#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <span>

namespace quadriga {
namespace {

struct Character {
  UChar32 code;
  std::string_view bytes;
};

using Characters = std::span<const Character>;

// Removes the first character of `text`.
Character take_character(std::string_view& text) {
  size_t length = 0;
  UChar32 code = 0;
  const char* bytes = text.data();
  U8_NEXT_UNSAFE(bytes, length, code);
  text.remove_prefix(length);
  return {code, {bytes, length}};
}

bool is_mark(const Character& c) {
  return u_ispunct(c.code) != 0 || u_charType(c.code) == U_CURRENCY_SYMBOL;
}

// Whether `mark` belongs to the word that goes on with `next`.
bool is_prefix(UChar32 mark, UChar32 next) {
  return mark == '#' || mark == '@' || ((mark == '-' || mark == '.') && u_isdigit(next) != 0);
}

// Two or more letters, each with its full stop.
bool is_initials(Characters word) {
  if (word.size() < 4 || word.size() % 2 != 0) return false;
  for (size_t i = 0; i < word.size(); i += 2) {
    if (u_isalpha(word[i].code) == 0 || word[i + 1].code != '.') return false;
  }
  return true;
}

void add_word(Characters word, std::vector<std::string>& words) {
  words.emplace_back(word.front().bytes.data(),
                     word.back().bytes.data() + word.back().bytes.size());
}

void add_marks(Characters marks, std::vector<std::string>& words) {
  for (size_t i = 0; i < marks.size(); ++i) {
    if (i == 0 || marks[i].code != marks[i - 1].code) words.emplace_back();
    words.back() += marks[i].bytes;
  }
}

void add_part(Characters part, std::vector<std::string>& words) {
  if (part.empty()) return;
  size_t begin = std::ranges::find_if_not(part, is_mark) - part.begin();
  if (begin == part.size()) {
    add_word(part, words);
    return;
  }
  size_t end = part.size();
  while (is_mark(part[end - 1])) --end;
  if (end < part.size() && is_initials(part.subspan(begin, end + 1 - begin))) ++end;
  const bool after_run = begin > 1 && part[begin - 2].code == part[begin - 1].code;
  if (begin > 0 && !after_run && is_prefix(part[begin - 1].code, part[begin].code)) --begin;

  add_marks(part.first(begin), words);
  add_word(part.subspan(begin, end - begin), words);
  add_marks(part.subspan(end), words);
}

}  // namespace

bool is_blank(std::string_view text) {
  while (!text.empty()) {
    if (u_isUWhiteSpace(take_character(text).code) == 0) return false;
  }
  return true;
}

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  std::vector<Character> part;
  while (!text.empty()) {
    const Character c = take_character(text);
    if (u_isUWhiteSpace(c.code) == 0) {
      part.push_back(c);
    } else {
      add_part(part, words);
      part.clear();
    }
  }
  add_part(part, words);
  return words;
}

}  // namespace quadriga
