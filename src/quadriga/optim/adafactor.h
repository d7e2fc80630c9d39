#pragma once

#include <string>
#include <vector>

#include "quadriga/kernels/adafactor.h"
#include "quadriga/optim/optimiser.h"

namespace quadriga {

// As transformers' Trainer builds it: the schedule's rate, no momentum, and no scaling by the size
// of a weight. Each Hugging Face tensor has statistics of its own: "exp_avg_sq_row" and
// "exp_avg_sq_col" if it has two dimensions or more, and "exp_avg_sq" if not.
class Adafactor final : public Optimiser {
 public:
  // Keeps state for those of `parameters` that are trained.
  Adafactor(const std::vector<Parameter*>& parameters, const OptimiserOptions& options);

  static int64_t state_elements(const Parameter& parameter);
  // Its statistics are small, so every worker keeps them all.
  bool needs_whole_tensors() const override { return true; }

 private:
  struct Part {
    std::string name;
    AdafactorSquares squares;
  };

  void apply(const std::vector<Due>& due, double rate, double gradient_scale) override;
  Portions statistics() const override;
  std::vector<at::Tensor> own_tensors() const override;

  std::vector<std::vector<Part>> parts_;  // for each of trained()
};

}  // namespace quadriga
