#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "quadriga/metrics/overlap.h"

// Texts as strings of symbols, each of which is a character or stands for a word.
namespace quadriga {

// With U+FFFD for bytes that are not UTF-8, which a model can write.
std::u32string characters_of(std::string_view text);

// White space to Python's str.split, on which the reference scores depend.
bool separates_words(char32_t character);

// Gives equal words the same symbol.
template <class Word>
class Symbols {
 public:
  char32_t operator()(const Word& word) {
    return symbols_.try_emplace(word, symbols_.size()).first->second;
  }

 private:
  std::unordered_map<Word, char32_t> symbols_;
};

// Of the runs of `order` symbols. Each is shared at most as often as either side has it.
Overlap ngram_overlap(std::u32string_view output, std::u32string_view reference, size_t order);

}  // namespace quadriga
