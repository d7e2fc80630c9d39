#pragma once

#include <optional>
#include <vector>

#include "quadriga/kernels/adamw.h"
#include "quadriga/optim/optimiser.h"

namespace quadriga {

// As torch.optim.AdamW. Its statistics are "exp_avg" and "exp_avg_sq", in each weight's shape.
class AdamW final : public Optimiser {
 public:
  // Keeps state for this worker's share of those of `parameters` that are trained: beside them, or
  // on `host`, to which weights and gradients then go for their update.
  AdamW(const std::vector<Parameter*>& parameters, const OptimiserOptions& options,
        std::optional<c10::Device> host = {});

  static int64_t state_elements(const Parameter& parameter) { return 2 * parameter.elements(); }
  bool needs_whole_tensors() const override { return false; }

 private:
  struct Moments {
    at::Tensor mean;
    at::Tensor square;
  };

  void apply(const std::vector<Due>& due, double rate, double gradient_scale) override;
  void update_on_host(const Parameter::Share& share, const Moments& moments,
                      const AdamWStep& step) const;
  Portions statistics() const override;
  std::vector<at::Tensor> own_tensors() const override;

  std::vector<Moments> moments_;  // for each of trained()
  at::Tensor staging_;            // on the host: [weights and gradients, elements]
};

}  // namespace quadriga
