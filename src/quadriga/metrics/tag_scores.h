#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "quadriga/metrics/overlap.h"
#include "quadriga/metrics/tag_scheme.h"

namespace quadriga {

// A ratio with nothing to divide by is 0.
struct Score {
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  int64_t support = 0;  // gold spans, or gold words for plain tags
};

// Counts of exactly matching spans. Plain tags are scored by word, with O as no label.
class TagScores {
 public:
  explicit TagScores(TagScheme scheme) : scheme_(scheme) {}

  // One sentence. Lists of different lengths are a std::invalid_argument.
  void add(const std::vector<std::string>& gold, const std::vector<std::string>& predicted);
  void merge(const TagScores& other);

  // The micro average.
  Score overall() const;
  // Every type that is in the gold or the predicted tags.
  std::map<std::string, Score> by_type() const;
  // The share of words whose tag is right, O included.
  double accuracy() const;

 private:
  TagScheme scheme_;
  std::map<std::string, Overlap> types_;
  int64_t words_ = 0;
  int64_t correct_words_ = 0;
};

}  // namespace quadriga
