#pragma once

#include <ATen/core/Tensor.h>

namespace quadriga {

// A tensor that a block works out when it is made. A copy follows the input to its device, once.
class Constant {
 public:
  Constant() = default;
  explicit Constant(at::Tensor on_host) : on_host_(std::move(on_host)) {}

  const at::Tensor& beside(const at::Tensor& input) const {
    if (!placed_.defined() || placed_.device() != input.device()) {
      placed_ = on_host_.to(input.device());
    }
    return placed_;
  }

 private:
  at::Tensor on_host_;
  mutable at::Tensor placed_;
};

}  // namespace quadriga
