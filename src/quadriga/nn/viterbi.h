#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace quadriga {

// A CRF's scores on the host, with -infinity for each move that the tag scheme forbids.
struct ChainScores {
  at::Tensor start;        // [labels]
  at::Tensor transitions;  // [from, to]
  at::Tensor end;          // [labels]
};

// The path with the highest score, for one sentence's emissions [words, labels]. Of equal paths it
// takes the lower labels. If no path is legal, it takes one with the fewest forbidden moves.
std::vector<int64_t> best_path(const at::Tensor& emissions, const ChainScores& scores);

}  // namespace quadriga
