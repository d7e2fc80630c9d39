#pragma once

#include "quadriga/kernels/cpu.h"
#include "quadriga/kernels/parameter.h"

namespace quadriga {

struct VocabularyLoss {
  Parameter& weight;  // [vocabulary, width]
  at::Tensor bias;    // a constant fp32 [vocabulary]; optional
  double smoothing = 0;
  // The most logits that are held at once, unless they are fewer than 256 rows. A GPU's kernel
  // takes four times as many, since its products are that much faster than its memory.
  int64_t chunk_elements = 1 << 25;
};

struct TokenLosses {
  at::Tensor sum;                // of the smoothed losses: a scalar
  at::Tensor log_probabilities;  // of the targets, [tokens]; it has no gradient
};

// The output projection of hidden [tokens, width] and its cross-entropy with `targets` (int64), a
// chunk of rows at a time.
//
// So that logits are neither kept nor computed twice, the gradients are made at once, and the
// weight's is added to its buffer. For that the caller states the `slope` with which backward will
// reach `sum`. Without one there is no backward.
TokenLosses projected_cross_entropy(const at::Tensor& hidden, const at::Tensor& targets,
                                    const VocabularyLoss& loss, std::optional<double> slope);

}  // namespace quadriga
