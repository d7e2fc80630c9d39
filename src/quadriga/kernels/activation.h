#pragma once

#include "quadriga/kernels/dropout.h"
#include "quadriga/kernels/parameter.h"

namespace quadriga {

// What comes between a feed-forward's two products.
struct Activate {
  Activation function = Activation::kGelu;
  bool gated = false;  // the function of the left half of a row multiplies its right half
  Parameter* bias = nullptr;
  Dropout dropout;
};

// dropout(function(x + bias)), for x [tokens, width], or [tokens, 2 x width] if gated.
at::Tensor activate(const at::Tensor& x, const Activate& how);

namespace plain {
at::Tensor activate(const at::Tensor& x, const Activate& how);
}

}  // namespace quadriga
