#pragma once

#include "quadriga/kernels/cpu.h"
#include "quadriga/kernels/parameter.h"

namespace quadriga {

enum class Activation : uint8_t { kGelu, kGeluTanh, kRelu, kSilu };

// activation(x [tokens, width] + bias [width])
at::Tensor bias_activation(const at::Tensor& x, Parameter& bias, Activation activation);

namespace plain {
at::Tensor bias_activation(const at::Tensor& x, Parameter& bias, Activation activation);
}

namespace cpu {

// Forward, or with `dy` backward, where `result` is the gradient of x.
struct BiasActivation {
  int64_t tokens, width;
  Activation activation;
  const float* x;
  const float* bias;
  float* result;
  const float* dy = nullptr;
  float* bias_sums = nullptr;  // [chunks, width], zeroed

  template <Isa>
  void run() const;
};

}  // namespace cpu
}  // namespace quadriga
