#include "quadriga/metrics/porter.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <string_view>

namespace quadriga {
namespace {

using View = std::string_view;

// c for each consonant and v for each vowel. A y is a vowel after a consonant.
std::string shape_of(View word) {
  std::string shape;
  for (const char letter : word) {
    const bool vowel = letter == 'y' ? shape.ends_with('c') : View("aeiou").contains(letter);
    shape += vowel ? 'v' : 'c';
  }
  return shape;
}

// Porter's m: how often a consonant follows a vowel.
int measure(View stem) {
  const std::string shape = shape_of(stem);
  int count = 0;
  for (size_t i = 1; i < shape.size(); ++i) count += shape[i - 1] == 'v' && shape[i] == 'c' ? 1 : 0;
  return count;
}

bool ends_in_one_of(View word, View letters) {
  return !word.empty() && letters.contains(word.back());
}

// One short syllable, as in hop(e) and us(e).
bool is_short(View stem) {
  const std::string shape = shape_of(stem);
  return measure(stem) == 1 &&
         (shape == "vc" || (shape.ends_with("cvc") && !ends_in_one_of(stem, "wxy")));
}

View without(View word, size_t letters) { return word.substr(0, word.size() - letters); }

struct Ending {
  View from;
  View to;
};

// Only the first ending that the word has is tried. What precedes it must measure `least`.
void replace_ending(std::string& word, int least, std::initializer_list<Ending> endings) {
  const auto* ending =
      std::ranges::find_if(endings, [&](const Ending& e) { return word.ends_with(e.from); });
  if (ending == endings.end() || measure(without(word, ending->from.size())) < least) return;
  word.replace(word.size() - ending->from.size(), ending->from.size(), ending->to);
}

void drop_plural(std::string& word) {
  replace_ending(word, 0,
                 {{"sses", "ss"}, {"ies", word.size() == 4 ? "ie" : "i"}, {"ss", "ss"}, {"s", ""}});
}

void drop_participle(std::string& word) {
  if (word.ends_with("ied")) return replace_ending(word, 0, {{"ed", word.size() == 4 ? "e" : ""}});
  if (word.ends_with("eed")) return replace_ending(word, 1, {{"eed", "ee"}});
  if (!word.ends_with("ed") && !word.ends_with("ing")) return;
  const View stem = without(word, word.ends_with("ed") ? 2 : 3);
  const std::string shape = shape_of(stem);
  if (!shape.contains('v')) return;

  word.resize(stem.size());
  if (shape.ends_with('c') && without(word, 1).ends_with(word.back())) {
    if (!ends_in_one_of(word, "lsz")) word.pop_back();
  } else if (word.ends_with("at") || word.ends_with("bl") || word.ends_with("iz") ||
             is_short(word)) {
    word += 'e';
  }
}

void shorten_suffixes(std::string& word) {
  if (word.size() > 2 && word.ends_with('y') && shape_of(word).ends_with("cv")) word.back() = 'i';
  replace_ending(word, 1, {{"alli", "al"}});
  // clang-format off
  replace_ending(word, 1, {
      {"ational", "ate"}, {"tional", "tion"}, {"ization", "ize"}, {"ation", "ate"}, {"ator", "ate"},
      {"izer", "ize"}, {"alism", "al"}, {"anci", "ance"}, {"enci", "ence"},
      {"bli", "ble"}, {"eli", "e"}, {"entli", "ent"}, {"fulli", "ful"}, {"ousli", "ous"},
      {"aliti", "al"}, {"biliti", "ble"}, {"iviti", "ive"},
      {"fulness", "ful"}, {"iveness", "ive"}, {"ousness", "ous"}});
  if (word.ends_with("logi")) replace_ending(word, 1, {{"ogi", "og"}});
  replace_ending(word, 1, {
      {"ical", "ic"}, {"icate", "ic"}, {"iciti", "ic"}, {"alize", "al"},
      {"ative", ""}, {"ful", ""}, {"ness", ""}});
  // clang-format on
}

void drop_suffix(std::string& word) {
  if (word.ends_with("sion") || word.ends_with("tion")) return replace_ending(word, 2, {{"ion"}});
  // clang-format off
  replace_ending(word, 2, {
      {"able"}, {"al"}, {"ance"}, {"ant"}, {"ate"}, {"ement"}, {"ment"}, {"ence"}, {"ent"}, {"er"},
      {"ible"}, {"ic"}, {"ism"}, {"iti"}, {"ive"}, {"ize"}, {"ou"}, {"ous"}});
  // clang-format on
}

void tidy_end(std::string& word) {
  if (word.ends_with('e') && !is_short(without(word, 1))) replace_ending(word, 1, {{"e"}});
  if (word.ends_with("ll")) replace_ending(word, 2, {{"l"}});
}

}  // namespace

std::string porter_stem(std::string word) {
  static const std::map<View, View> irregular = {
      {"canning", "canning"}, {"cannings", "canning"}, {"dying", "die"},
      {"exceed", "exceed"},   {"howe", "howe"},        {"inning", "inning"},
      {"innings", "inning"},  {"lying", "lie"},        {"news", "news"},
      {"outing", "outing"},   {"outings", "outing"},   {"proceed", "proceed"},
      {"skies", "sky"},       {"sky", "sky"},          {"succeed", "succeed"},
      {"tying", "tie"}};
  if (const auto found = irregular.find(word); found != irregular.end()) {
    return std::string(found->second);
  }
  drop_plural(word);
  drop_participle(word);
  shorten_suffixes(word);
  drop_suffix(word);
  tidy_end(word);
  return word;
}

}  // namespace quadriga
