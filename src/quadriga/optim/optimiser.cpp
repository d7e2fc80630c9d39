#include "quadriga/optim/optimiser.h"

#include <ATen/ops/zeros.h>

#include <algorithm>
#include <utility>

#include "quadriga/kernels/adamw.h"

namespace quadriga {

Optimiser::Optimiser(const std::vector<Parameter*>& parameters, OptimiserOptions options)
    : options_(std::move(options)) {
  for (Parameter* parameter : parameters) {
    if (!parameter->trained()) continue;
    trained_.push_back(parameter);
    steps_.push_back(at::zeros({}, at::kLong));
  }
}

at::Tensor Optimiser::gradient_norm() const {
  std::vector<at::Tensor> gradients;
  for (const Parameter* parameter : trained_) {
    if (parameter->has_gradient()) gradients.push_back(parameter->gradient());
  }
  return gradients.empty() ? at::zeros({}, at::kDouble) : sum_of_squares(gradients).sqrt();
}

void Optimiser::update(double rate, double gradient_norm, double loss_scale) {
  constexpr double kClipEpsilon = 1e-6;  // as in torch.nn.utils.clip_grad_norm_
  const double limit = options_.max_grad_norm;
  const double clip = limit > 0 ? std::min(1.0, limit / (gradient_norm + kClipEpsilon)) : 1;
  std::vector<Due> due;
  for (size_t i = 0; i < trained_.size(); ++i) {
    if (!trained_[i]->has_gradient()) continue;
    const double decay = trained_[i]->decays() ? options_.weight_decay : 0;
    due.push_back({i, ++*steps_[i].data_ptr<int64_t>(), decay});
  }
  apply(due, rate, clip / loss_scale);
}

NamedTensors Optimiser::state() const {
  NamedTensors all = statistics();
  for (size_t i = 0; i < trained_.size(); ++i) {
    for (const auto& [name, view] : trained_[i]->split(trained_[i]->gradient())) {
      all.emplace_back("step/" + name, steps_[i]);
    }
  }
  return all;
}

}  // namespace quadriga
