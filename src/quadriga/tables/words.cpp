#include "quadriga/tables/words.h"

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "quadriga/base/nearest.h"
#include "quadriga/base/strings.h"
#include "quadriga/metrics/porter.h"
#include "quadriga/text/icu_status.h"
#include "quadriga/text/utf8.h"

namespace quadriga::tables {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr size_t kLongestNumber = 30;  // characters

int month_of(std::string_view word) {
  return std::max({place_in("january february march april may june july august september october "
                            "november december",
                            word),
                   place_in("jan feb mar apr may jun jul aug sep oct nov dec", word),
                   word == "sept" ? 9 : 0});
}

std::optional<double> spelt_number(std::string_view word) {
  const int number =
      std::max(place_in("one two three four five six seven eight nine ten eleven twelve", word),
               place_in("first second third fourth fifth sixth seventh eighth ninth tenth", word));
  return number > 0 || word == "zero" ? std::optional<double>(number) : std::nullopt;
}

std::string key_of_letters(const std::string& word) {
  static const std::map<std::string_view, std::string_view> kForms{
      {"won", "win"},    {"w", "win"},       {"lost", "loss"},      {"lose", "loss"},
      {"l", "loss"},     {"losing", "loss"}, {"drew", "draw"},      {"drawn", "draw"},
      {"pts", "point"},  {"pos", "posit"},   {"born", "birth"},     {"died", "death"},
      {"men", "man"},    {"women", "woman"}, {"sold", "sale"},      {"wrote", "writer"},
      {"movie", "film"}, {"movies", "film"}, {"country", "nation"}, {"countries", "nation"}};
  if (const auto form = kForms.find(word); form != kForms.end()) return std::string(form->second);
  return word.size() > 3 && tokenization::is_ascii(word) ? porter_stem(word) : word;
}

// Of the number that follows `before`. The dash of 3-1 is none.
bool has_minus(std::string_view before) {
  for (const std::string_view currency : {"$", "€", "£"}) {
    if (before.ends_with(currency)) before.remove_suffix(currency.size());
  }
  return before == "-" || before.ends_with(" -") || before.ends_with("(-");
}

// Reads folded text from left to right.
class WordScanner {
 public:
  WordScanner(std::string_view text, bool decimal_comma)
      : text_(text), groups_(decimal_comma ? '.' : ',') {}

  Words scan() {
    Words words;
    for (size_t end = 0; at_ < text_.size();) {
      const size_t start = at_;
      const bool follows_word = !words.empty() && start == end;
      const bool has_point = text_[at_] == '.' && digits_at(at_ + 1) > 0 && !follows_word;
      if (digits_at(at_) == 0 && !has_point && !is_letter(at_)) {
        at_ = tokenization::after(text_, at_);
        continue;
      }
      const char joint = !words.empty() && start == end + 1 ? text_[end] : '\0';
      Word word = is_letter(at_) ? letters() : number(has_point ? ' ' : joint);
      word.text = text_.substr(start, at_ - start);
      word.joint = joint;
      end = at_;
      if (!scales(words, word)) words.push_back(std::move(word));
    }
    return words;
  }

 private:
  char byte(size_t at) const { return at < text_.size() ? text_[at] : '\0'; }
  size_t digits_at(size_t at) const {
    return at < text_.size() ? std::min(text_.find_first_not_of(kDigits, at), text_.size()) - at
                             : 0;
  }
  UChar32 character(size_t at) const { return tokenization::character_at(text_, at); }
  bool is_letter(size_t at) const { return at < text_.size() && u_isalpha(character(at)) != 0; }
  bool is_ideograph(size_t at) const {
    return u_hasBinaryProperty(character(at), UCHAR_IDEOGRAPHIC) != 0;
  }

  Word letters() {
    const size_t start = at_;
    do at_ = tokenization::after(text_, at_);
    while (is_letter(at_) && !is_ideograph(start) && !is_ideograph(at_));
    const std::string text(text_.substr(start, at_ - start));
    Word word{.number = spelt_number(text), .month = month_of(text)};
    if (word.number) {
      word.key = number_text(*word.number);
    } else {
      word.key = word.month > 0 ? cat(word.month, " month") : key_of_letters(text);
    }
    return word;
  }

  std::string take_digits() {
    const size_t count = digits_at(at_);
    return std::string(text_.substr(std::exchange(at_, at_ + count), count));
  }
  // Moves past `mark` if digits follow it, and so many if `count` is given.
  bool takes(char mark, size_t count = 0) {
    const size_t digits = digits_at(at_ + 1);
    if (byte(at_) != mark || digits == 0 || (count > 0 && digits != count)) return false;
    ++at_;
    return true;
  }

  Word number(char joint) {
    const size_t start = at_;
    std::string digits = take_digits();
    if (digits.size() <= 3 && !digits.empty() && digits != "0") {
      while (takes(groups_, 3)) digits += take_digits();
    }
    if (digits.size() > kLongestNumber) return {.key = digits};
    double value = digits.empty() ? 0 : std::stod(digits);
    while (at_ - start < kLongestNumber && takes(':', 2))
      value = 60 * value + std::stod(take_digits());
    // A mark that comes twice divides a date or a list.
    const char mark = byte(at_);
    const size_t after = at_ + 1 + digits_at(at_ + 1);
    const bool recurs = joint == mark || (byte(after) == mark && digits_at(after + 1) > 0);
    if ((digits.empty() || !recurs) && (takes('.') || takes(','))) {
      const std::string decimals = take_digits().substr(0, kLongestNumber);
      value += std::stod(decimals) / std::pow(10, decimals.size());
    }
    const std::string_view ending = text_.substr(at_, 2);
    if ((ending == "e+" || ending == "e-") && digits_at(at_ + 2) == 2) {
      at_ += 2;
      value *= std::pow(ending == "e+" ? 10 : 0.1, std::stod(take_digits()));
    }
    if (place_in("st nd rd th", ending) > 0 && !is_letter(at_ + 2)) at_ += 2;
    if (has_minus(text_.substr(0, start))) value = -value;
    return {.key = number_text(value), .number = value};
  }

  // Folds "million" into the number before it.
  static bool scales(Words& words, const Word& word) {
    const int power = place_in("thousand million billion", word.text);
    if (power == 0 || words.empty() || !words.back().number || words.back().text.contains(' '))
      return false;
    *words.back().number *= std::pow(1000, power);
    words.back().text += " " + word.text;
    return true;
  }

  std::string_view text_;
  char groups_;
  size_t at_ = 0;
};

}  // namespace

int place_in(std::string_view list, std::string_view word) {
  int place = 0;
  for (const auto item : std::views::split(list, ' ')) {
    ++place;
    if (std::string_view(item) == word) return place;
  }
  return 0;
}

std::string folded(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* nfkd = icu::Normalizer2::getNFKDInstance(status);
  tokenization::check(status);
  const icu::UnicodeString parts = nfkd->normalize(icu::UnicodeString::fromUTF8(text), status);
  tokenization::check(status);
  icu::UnicodeString plain;
  for (int32_t at = 0; at < parts.length(); at = parts.moveIndex32(at, 1)) {
    UChar32 c = parts.char32At(at);
    if (u_charType(c) == U_NON_SPACING_MARK) continue;
    if (std::u32string_view(U"‘’`").contains(c)) c = '\'';
    if (std::u32string_view(U"“”").contains(c)) c = '"';
    if (std::u32string_view(U"‐‒–—−").contains(c)) c = '-';
    if (u_isUWhiteSpace(c) != 0) c = ' ';
    if (c == ' ' && (plain.length() == 0 || plain[plain.length() - 1] == ' ')) continue;
    plain.append(u_tolower(c));
  }
  std::string result;
  plain.toUTF8String(result);
  if (result.ends_with(' ')) result.pop_back();
  return result;
}

Words words_of(std::string_view text, bool decimal_comma) {
  std::string plain = folded(text);
  // A number alone may have spaces between its thousands.
  const auto is_group = [](const auto& part) {
    const std::string_view group(part);
    return std::min(group.find_first_not_of(kDigits), group.size()) == 3;
  };
  if (plain.find_first_not_of("0123456789 .,-") == plain.npos &&
      std::ranges::all_of(std::views::split(plain, ' ') | std::views::drop(1), is_group)) {
    std::erase(plain, ' ');
  }
  return WordScanner(plain, decimal_comma).scan();
}

bool has_decimal_comma(std::string_view text) {
  const size_t comma = text.find(',');
  if (comma == 0 || comma == text.npos || comma != text.rfind(',')) return false;
  const std::string_view decimals = text.substr(comma + 1);
  return text.find_first_not_of("0123456789.,-") == text.npos && !decimals.empty() &&
         decimals.find_first_not_of(kDigits) == text.npos &&
         (decimals.size() != 3 || text.contains('.'));
}

bool is_filler(const Word& word) {
  static const std::set<std::string_view> kFillers{
      "a",    "an",   "and",  "any",   "are",   "as",    "at",    "be",   "been", "by",  "did",
      "do",   "does", "for",  "from",  "had",   "has",   "have",  "he",   "her",  "his", "how",
      "in",   "is",   "it",   "its",   "many",  "me",    "much",  "of",   "on",   "or",  "s",
      "she",  "than", "that", "the",   "their", "there", "these", "they", "this", "to",  "was",
      "were", "what", "when", "where", "which", "who",   "with"};
  return kFillers.contains(word.text);
}

bool resemble(std::string_view one, std::string_view other) {
  if (one.size() > other.size()) std::swap(one, other);
  if (one.size() < 4 || other.size() > one.size() + 4 || one.front() != other.front() ||
      kDigits.contains(one.front())) {
    return false;
  }
  const size_t shared = std::ranges::mismatch(one, other).in1 - one.begin();
  if (shared >= 4 && shared + 1 >= one.size()) return true;
  return other.size() >= 5 && edit_distance(one, other) <= (one.size() >= 8 ? 2 : 1);
}

std::string number_text(double number) {
  std::string text = fixed(number, 6);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text == "-0" ? "0" : text;
}

}  // namespace quadriga::tables
