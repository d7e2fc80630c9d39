#pragma once

#include <vector>

#include "quadriga/kernels/parameter.h"

namespace quadriga {

class OptionSet;

struct AdamWOptions {
  double weight_decay = 0;
  double adam_beta1 = 0.9;
  double adam_beta2 = 0.999;
  double adam_epsilon = 1e-8;
  double max_grad_norm = 1;

  void declare(OptionSet& options);
};

// AdamW with clipping by the global norm. A parameter without a gradient is passed over, decay and
// step count included.
class AdamW {
 public:
  // Keeps state for those of `parameters` that are trained.
  AdamW(const std::vector<Parameter*>& parameters, const AdamWOptions& options);

  // The L2 norm of all gradient buffers together: a double scalar, on their device.
  at::Tensor gradient_norm() const;
  // The buffers hold the gradient times `loss_scale`. `gradient_norm` is without that factor.
  void update(double rate, double gradient_norm, double loss_scale);

  // Views of the state: "exp_avg/<name>", "exp_avg_sq/<name>" and "step/<name>" for each weight's
  // Hugging Face name. Writing to them restores it.
  NamedTensors state() const;

 private:
  struct Slot {
    Parameter* parameter;
    at::Tensor mean;
    at::Tensor square;
    at::Tensor steps;  // int64 scalar, on the host
  };

  AdamWOptions options_;
  std::vector<Slot> slots_;
};

}  // namespace quadriga
