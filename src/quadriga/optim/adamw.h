#pragma once

#include <vector>

#include "quadriga/optim/optimiser.h"

namespace quadriga {

// As torch.optim.AdamW. Its statistics are "exp_avg" and "exp_avg_sq", in each weight's shape.
class AdamW final : public Optimiser {
 public:
  // Keeps state for those of `parameters` that are trained.
  AdamW(const std::vector<Parameter*>& parameters, const OptimiserOptions& options);

  static int64_t state_elements(const Parameter& parameter) { return 2 * parameter.elements(); }

 private:
  struct Moments {
    at::Tensor mean;
    at::Tensor square;
  };

  void apply(const std::vector<Due>& due, double rate, double gradient_scale) override;
  NamedTensors statistics() const override;

  std::vector<Moments> moments_;  // for each of trained()
};

}  // namespace quadriga
