#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace quadriga::tables {

// In lower case, without accents, and with plain quotes and dashes and single spaces.
std::string folded(std::string_view text);

// Of a question, a cell or a column's name.
struct Word {
  std::string text;  // folded
  std::string key;   // the same for "won" and "wins", and for "1st", "01" and "one"
  std::optional<double> number;
  int month = 0;   // from 1, if it names one
  char joint = 0;  // the one character between it and the word before, if there is just one

  bool is_digits() const { return number && text.find_first_of("0123456789") != text.npos; }
};
using Words = std::vector<Word>;

// Punctuation is dropped. A time such as 1:02.5 is a number of seconds. 1,5 is one and a half;
// `decimal_comma` decides whether 1,500 or 1.500 is.
Words words_of(std::string_view text, bool decimal_comma = false);

// Whether the text is a number that only a decimal comma explains, such as 1,5 or 1.200,75.
bool has_decimal_comma(std::string_view text);

// Such as "the" and "of".
bool is_filler(const Word& word);

// Its place among the words of `list`, from 1, or 0.
int place_in(std::string_view list, std::string_view word);

// Whether one could be a slip for the other, or a form of it, as "italian" is of "itali".
bool resemble(std::string_view one, std::string_view other);

// With no exponent, and at most six decimals.
std::string number_text(double number);

}  // namespace quadriga::tables
