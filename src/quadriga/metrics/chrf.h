#pragma once

#include <array>
#include <string_view>

#include "quadriga/metrics/overlap.h"

namespace quadriga {

// Corpus chrF as sacreBLEU gives it by default: up to 6 characters, no white space, beta 2.
class Chrf {
 public:
  void add(std::string_view output, std::string_view reference);
  void merge(const Chrf& other);

  // From 0 to 100.
  double score() const;

 private:
  std::array<Overlap, 6> orders_;
};

}  // namespace quadriga
