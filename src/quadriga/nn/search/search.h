#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <vector>

#include "quadriga/nn/search/beams.h"
#include "quadriga/nn/search/prompt.h"
#include "quadriga/nn/search/settings.h"

namespace quadriga {

// Greedy search, sampling and beam search over logits that the caller supplies, a token at a time.
// Each prompt gets what transformers' `generate` gives for it alone, whichever others are with it.
class Search {
 public:
  Search(const SearchSettings& settings, std::vector<Prompt> prompts);

  // Row i of the next call continues row parents[i] of this one with tokens[i]. The rows of a
  // prompt are consecutive, and at most num_beams. Prompts stay in order, and finished ones drop
  // out. No rows: all are done.
  struct Rows {
    std::vector<int64_t> parents;
    std::vector<int64_t> tokens;
  };

  // logits: fp32 [rows, vocabulary] on any device; they may be overwritten. The first call has one
  // row for each prompt. Logits that leave a prompt no way to go on, such as NaN, are a UserError.
  Rows advance(const at::Tensor& logits);

  // One for each prompt, once all are done.
  std::vector<Generated> results() const;

 private:
  SearchSettings settings_;
  std::vector<search::Beams> prompts_;
};

}  // namespace quadriga
