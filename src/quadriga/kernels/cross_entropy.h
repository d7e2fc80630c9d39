#pragma once

#include "quadriga/kernels/cpu.h"
#include "quadriga/kernels/parameter.h"

namespace quadriga {

struct VocabularyLoss {
  Parameter& weight;  // [vocabulary, width]
  at::Tensor bias;    // a constant fp32 [vocabulary]; optional
  double smoothing = 0;
  // The most logits that are held at once, unless they are fewer than 256 rows.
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

namespace cpu {

// From each row of logits, its two losses. With a slope, the row becomes its gradient.
struct RowLosses {
  int64_t rows, vocabulary;
  float smoothing, slope;
  const int64_t* targets;
  const float* bias;
  float* logits;
  float* results;  // [rows, 2]: the smoothed loss, and the target's log-probability

  template <Isa>
  void run() const;
};

}  // namespace cpu
}  // namespace quadriga
