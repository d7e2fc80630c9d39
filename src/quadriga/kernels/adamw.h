#pragma once

#include "quadriga/kernels/cpu.h"

namespace quadriga {

// One update, reduced to the factors that its elements need.
struct AdamWStep {
  double gradient_scale;  // from clipping
  double beta1, beta2, epsilon;
  double shrink;           // 1 - rate x weight decay
  double step_size;        // rate / (1 - beta1^t)
  double root_correction;  // sqrt(1 - beta2^t)
};

// Clips, decays and updates in one pass over the four tensors. The gradient is left as it is.
void adamw_update(const at::Tensor& weight, const at::Tensor& gradient, const at::Tensor& mean,
                  const at::Tensor& square, const AdamWStep& step);

// A double scalar, on the tensor's device.
at::Tensor sum_of_squares(const at::Tensor& tensor);

namespace plain {
void adamw_update(const at::Tensor& weight, const at::Tensor& gradient, const at::Tensor& mean,
                  const at::Tensor& square, const AdamWStep& step);
at::Tensor sum_of_squares(const at::Tensor& tensor);
}  // namespace plain

namespace cpu {

inline constexpr int64_t kFlatChunk = 1 << 15;

struct AdamWUpdate {
  int64_t count;
  AdamWStep step;
  const float* gradient;
  float *weight, *mean, *square;

  template <Isa>
  void run() const;
};

struct SumOfSquares {
  int64_t count;
  const float* values;
  double* sums;  // one for each kFlatChunk values

  template <Isa>
  void run() const;
};

}  // namespace cpu
}  // namespace quadriga
