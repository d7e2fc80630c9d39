#pragma once

#include "quadriga/kernels/dropout.h"
#include "quadriga/kernels/parameter.h"

namespace quadriga {

enum class Activation : uint8_t { kGelu, kGeluTanh, kRelu, kSilu };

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

namespace cpu {

// Forward, or with `dy` backward, where `result` is the gradient of x.
struct ApplyActivation {
  int64_t tokens, width;
  Activation function;
  bool gated;
  DropoutMask mask;
  const float* x;
  const float* bias;  // or null
  float* result;
  const float* dy = nullptr;
  float* bias_sums = nullptr;  // a zeroed row of x's length for each chunk; or null

  template <Isa>
  void run() const;
};

}  // namespace cpu
}  // namespace quadriga
