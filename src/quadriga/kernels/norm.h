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
// The norm of that sum, in fp32 or, where that is faster, in the type that is `enough`.
at::Tensor residual_norm(const at::Tensor& x, const Residual& residual, const Normalise& norm,
                         at::ScalarType enough = at::kFloat);

namespace plain {
at::Tensor residual_sum(const at::Tensor& x, const Residual& residual);
at::Tensor residual_norm(const at::Tensor& x, const Residual& residual, const Normalise& norm);
}  // namespace plain

}  // namespace quadriga
