#include "quadriga/optim/adamw.h"

#include <ATen/ops/zeros_like.h>

#include <map>

#include "quadriga/kernels/adamw.h"

namespace quadriga {

AdamW::AdamW(const std::vector<Parameter*>& parameters, const OptimiserOptions& options)
    : Optimiser(parameters, options) {
  for (const Parameter* parameter : trained()) {
    const at::Tensor& gradient = parameter->gradient();
    moments_.push_back({at::zeros_like(gradient), at::zeros_like(gradient)});
  }
}

void AdamW::apply(const std::vector<Due>& due, double rate, double gradient_scale) {
  std::map<std::pair<double, int64_t>, AdamWTensors> groups;  // by decay and step number
  for (const auto& [index, number, weight_decay] : due) {
    AdamWTensors& group = groups[{weight_decay, number}];
    group.weights.push_back(trained()[index]->value().detach());
    group.gradients.push_back(trained()[index]->gradient());
    group.means.push_back(moments_[index].mean);
    group.squares.push_back(moments_[index].square);
  }
  for (const auto& [kind, tensors] : groups) {
    adamw_update(tensors, {.gradient_scale = gradient_scale,
                           .rate = rate,
                           .weight_decay = kind.first,
                           .beta1 = options().adam_beta1,
                           .beta2 = options().adam_beta2,
                           .epsilon = options().adam_epsilon,
                           .number = kind.second});
  }
}

NamedTensors AdamW::statistics() const {
  NamedTensors all;
  for (size_t i = 0; i < moments_.size(); ++i) {
    for (const auto& [name, view] : trained()[i]->split(moments_[i].mean)) {
      all.emplace_back("exp_avg/" + name, view);
    }
    for (const auto& [name, view] : trained()[i]->split(moments_[i].square)) {
      all.emplace_back("exp_avg_sq/" + name, view);
    }
  }
  return all;
}

}  // namespace quadriga
