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

namespace cpu {

// Forward fills `losses`. With `dlosses`, the forward-backward algorithm fills the gradients.
struct CrfLoss {
  int64_t sentences, labels;
  const int64_t *offsets, *tags;
  const float *emissions, *start, *transitions, *end;
  float* losses;
  const float* dlosses = nullptr;
  float* demissions = nullptr;
  double* sums = nullptr;  // [chunks, labels + 2, labels], zeroed: transitions, then start and end

  template <Isa>
  void run() const;
};

}  // namespace cpu
}  // namespace quadriga
