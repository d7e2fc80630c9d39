#pragma once

#include <optional>
#include <vector>

#include "quadriga/optim/optimiser.h"

namespace quadriga {

// As torch.optim.SGD. With momentum its statistic is "momentum_buffer", in each weight's shape.
class Sgd final : public Optimiser {
 public:
  // Keeps state for this worker's share of those of `parameters` that are trained: beside them, or
  // on `host`.
  Sgd(const std::vector<Parameter*>& parameters, const OptimiserOptions& options,
      std::optional<c10::Device> host = {});

  bool needs_whole_tensors() const override { return false; }

 private:
  void apply(const std::vector<Due>& due, double rate, double gradient_scale) override;
  Portions statistics() const override;
  std::vector<at::Tensor> own_tensors() const override { return velocities_; }

  std::vector<at::Tensor> velocities_;  // for each of trained(); none without momentum
};

}  // namespace quadriga
