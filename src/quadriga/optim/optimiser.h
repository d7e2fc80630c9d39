#pragma once

#include <vector>

#include "quadriga/kernels/parameter.h"
#include "quadriga/optim/options.h"

namespace quadriga {

// Clips by the global norm, then applies a subclass's rule. A parameter without a gradient is
// passed over, decay and step count included.
class Optimiser {
 public:
  Optimiser(const Optimiser&) = delete;
  Optimiser& operator=(const Optimiser&) = delete;
  virtual ~Optimiser() = default;

  // The L2 norm of all gradient buffers together: a double scalar, on their device.
  at::Tensor gradient_norm() const;
  // The buffers hold the gradient times `loss_scale`, and are of no use afterwards.
  // `gradient_norm` is without that factor. Nothing is read back from the device.
  void update(double rate, double gradient_norm, double loss_scale);

  // Views of the state: "step/<name>" and the rule's own "<statistic>/<name>", for each weight's
  // Hugging Face name. Writing to them restores it.
  NamedTensors state() const;

 protected:
  // A parameter that has a gradient in this update.
  struct Due {
    size_t index;    // in trained()
    int64_t number;  // of its own steps, from 1
    double weight_decay;
  };

  Optimiser(const std::vector<Parameter*>& parameters, OptimiserOptions options);

  const OptimiserOptions& options() const { return options_; }
  const std::vector<Parameter*>& trained() const { return trained_; }

 private:
  // The gradient to use is a buffer times `gradient_scale`.
  virtual void apply(const std::vector<Due>& due, double rate, double gradient_scale) = 0;
  virtual NamedTensors statistics() const = 0;

  OptimiserOptions options_;
  std::vector<Parameter*> trained_;
  std::vector<at::Tensor> steps_;  // for each of those an int64 scalar, on the host
};

}  // namespace quadriga
