#pragma once

#include <vector>

#include "quadriga/kernels/cpu.h"

namespace quadriga {

struct AdamWStep {
  double gradient_scale;  // from clipping and loss scaling
  double rate, weight_decay;
  double beta1, beta2, epsilon;
  int64_t number;  // from 1
};

// Tensors on one device that take the same step. The four lists run in parallel.
struct AdamWTensors {
  std::vector<at::Tensor> weights, gradients, means, squares;
};

// Scales, decays and updates in one pass. The gradients are of no use afterwards.
void adamw_update(const AdamWTensors& tensors, const AdamWStep& step);

// Of at least one tensor: a double scalar, on their device.
at::Tensor sum_of_squares(const std::vector<at::Tensor>& tensors);

namespace plain {
void adamw_update(const AdamWTensors& tensors, const AdamWStep& step);
at::Tensor sum_of_squares(const std::vector<at::Tensor>& tensors);
}  // namespace plain

namespace cpu {

inline constexpr int64_t kFlatChunk = 1 << 15;

struct SumOfSquares {
  int64_t count;
  const float* values;
  double* sums;  // one for each kFlatChunk values

  template <Isa>
  void run() const;
};

}  // namespace cpu
}  // namespace quadriga
