#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "quadriga/text/pre_tokenizer.h"

namespace quadriga::tokenization {

// What becomes of the delimiters that a word is cut at.
enum class Delimiters : uint8_t {
  kRemoved,
  kIsolated,
  kMergedWithPrevious,
  kMergedWithNext,
  kContiguous
};

// Makes words out of the consecutive parts of one word.
class Cutter {
 public:
  Cutter(Delimiters delimiters, uint32_t word_begin, std::vector<ByteRange>& out)
      : delimiters_(delimiters), word_begin_(word_begin), first_(out.size()), out_(out) {}

  // `part` counts from the start of the word.
  void add(ByteRange part, bool is_delimiter) {
    if (out_.size() > first_ && joins_previous(is_delimiter)) {
      out_.back().end = word_begin_ + part.end;
    } else if (!is_delimiter || delimiters_ != Delimiters::kRemoved) {
      out_.push_back({word_begin_ + part.begin, word_begin_ + part.end});
    }
    after_delimiter_ = is_delimiter;
  }

 private:
  bool joins_previous(bool is_delimiter) const {
    switch (delimiters_) {
      case Delimiters::kMergedWithPrevious:
        return is_delimiter && !after_delimiter_;
      case Delimiters::kMergedWithNext:
        return !is_delimiter && after_delimiter_;
      case Delimiters::kContiguous:
        return is_delimiter == after_delimiter_;
      default:
        return false;
    }
  }

  Delimiters delimiters_;
  uint32_t word_begin_;
  size_t first_;
  std::vector<ByteRange>& out_;
  bool after_delimiter_ = false;
};

// Replaces each word with those that `cut(word, Cutter&)` makes of it.
template <class Cut>
void cut_words(Words& words, Delimiters delimiters, const Cut& cut) {
  thread_local std::vector<ByteRange> spare;
  spare.clear();
  for (const ByteRange range : words.ranges) {
    Cutter cutter(delimiters, range.begin, spare);
    cut(slice(words.text.bytes, range), cutter);
  }
  std::erase_if(spare, [](ByteRange range) { return range.begin == range.end; });
  words.ranges.swap(spare);
}

}  // namespace quadriga::tokenization
