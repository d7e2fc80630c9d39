#pragma once

#include "quadriga/data/packing.h"
#include "quadriga/kernels/cpu.h"
#include "quadriga/kernels/parameter.h"

namespace quadriga {

// A linear-chain CRF scores a path as start[first] + its emissions + transitions[from, to] between
// neighbours + end[last].
struct CrfScores {
  Parameter& start;        // [labels]
  Parameter& transitions;  // [labels, labels]
  Parameter& end;          // [labels]
};

// The negative log-likelihood [sentences] of `tags` (int64 [words]), given emissions
// [words, labels]. `words` packs words into sentences.
at::Tensor crf_loss(const at::Tensor& emissions, const at::Tensor& tags, const Packing& words,
                    const CrfScores& scores);

namespace plain {
at::Tensor crf_loss(const at::Tensor& emissions, const at::Tensor& tags, const Packing& words,
                    const CrfScores& scores);
}

}  // namespace quadriga
