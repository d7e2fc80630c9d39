#pragma once

#include "quadriga/kernels/dropout.h"
#include "quadriga/kernels/parameter.h"

namespace quadriga {

// What may come between a linear layer and the norm after it. Each part is optional.
struct Residual {
  Parameter* bias = nullptr;  // [width]
  Dropout dropout;
  at::Tensor skip;  // [tokens, width]
};

struct Normalise {
  Parameter& gain;
  Parameter* shift;  // none: the RMS norm, which also subtracts no mean
  double epsilon;
};

// dropout(x + bias) + skip, for x [tokens, width]. Always in fp32.
at::Tensor residual_sum(const at::Tensor& x, const Residual& residual);
// The norm of that sum.
at::Tensor residual_norm(const at::Tensor& x, const Residual& residual, const Normalise& norm);

namespace plain {
at::Tensor residual_sum(const at::Tensor& x, const Residual& residual);
at::Tensor residual_norm(const at::Tensor& x, const Residual& residual, const Normalise& norm);
}  // namespace plain

namespace cpu {

// With no gain it stops at the sum, which it leaves in `standardised`.
struct NormForward {
  int64_t tokens, width;
  float epsilon;
  DropoutMask mask;
  const float *x, *bias, *skip, *gain, *shift;
  float* standardised;       // [tokens, width], before gain and shift
  float* inverse_deviation;  // [tokens]
  float* y;

  template <Isa>
  void run() const;
};

struct NormBackward {
  int64_t tokens, width;
  bool centred;
  DropoutMask mask;
  const float *dy, *gain, *standardised, *inverse_deviation;
  float* dskip;
  float* dx;    // may be dskip when nothing is dropped
  float* sums;  // [chunks, 3, width], zeroed: for gain, shift and bias

  template <Isa>
  void run() const;
};

}  // namespace cpu
}  // namespace quadriga
