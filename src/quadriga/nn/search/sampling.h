#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <vector>

#include "quadriga/nn/search/beams.h"
#include "quadriga/nn/search/ranking.h"

namespace quadriga::search {

// Draws tokens from one step's scores, under the temperature, top_k, top_p and min_p.
class Sampler {
 public:
  // scores: [rows, vocabulary]. `settings` must outlive this.
  Sampler(const SearchSettings& settings, const at::Tensor& scores);

  // A short list of different tokens from `row`, as a function of `key`. Their priorities are
  // distributed as score plus Gumbel noise. The highest among several rows are therefore a draw
  // without replacement from those rows together, once each row's own score is added.
  std::vector<Candidate> draw(int64_t row, uint32_t key);

 private:
  // The best `size` tokens of a row, and the sum of their weights.
  struct Pool {
    int64_t size = 0;
    double weight = 0;
  };

  double weight_of(int64_t row, int64_t rank);
  Pool after_top_k(int64_t row);
  Pool after_all_cuts(int64_t row);

  const SearchSettings& settings_;
  int64_t vocabulary_;
  int64_t least_kept_;
  Ranking ranking_;
  at::Tensor whole_weights_;  // [rows], on the host; only where top_k cuts nothing
};

}  // namespace quadriga::search
