#include "quadriga/optim/adamw.h"

#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>

#include <algorithm>
#include <map>

#include "quadriga/base/options.h"
#include "quadriga/kernels/adamw.h"

namespace quadriga {

void AdamWOptions::declare(OptionSet& options) {
  options.add("weight_decay", &weight_decay, "Decoupled decay, on all but biases and norms.")
      .at_least(0)
      .affects_result();
  options.add("adam_beta1", &adam_beta1, "Decay of the gradient's running mean.")
      .at_least(0)
      .below(1)
      .affects_result();
  options.add("adam_beta2", &adam_beta2, "Decay of the gradient's running square.")
      .at_least(0)
      .below(1)
      .affects_result();
  options.add("adam_epsilon", &adam_epsilon, "Added to the update's denominator.")
      .at_least(1e-30)
      .affects_result();
  options.add("max_grad_norm", &max_grad_norm, "Clip to this global L2 norm; 0 turns it off.")
      .at_least(0)
      .affects_result();
}

AdamW::AdamW(const std::vector<Parameter*>& parameters, const AdamWOptions& options)
    : options_(options) {
  for (Parameter* parameter : parameters) {
    if (!parameter->trained()) continue;
    slots_.push_back({parameter, at::zeros_like(parameter->gradient()),
                      at::zeros_like(parameter->gradient()), at::zeros({}, at::kLong)});
  }
}

at::Tensor AdamW::gradient_norm() const {
  std::vector<at::Tensor> gradients;
  for (const Slot& slot : slots_) {
    if (slot.parameter->has_gradient()) gradients.push_back(slot.parameter->gradient());
  }
  return gradients.empty() ? at::zeros({}, at::kDouble) : sum_of_squares(gradients).sqrt();
}

void AdamW::update(double rate, double gradient_norm, double loss_scale) {
  constexpr double kClipEpsilon = 1e-6;  // as in torch.nn.utils.clip_grad_norm_
  const double limit = options_.max_grad_norm;
  const double clip = limit > 0 ? std::min(1.0, limit / (gradient_norm + kClipEpsilon)) : 1;
  std::map<std::pair<bool, int64_t>, AdamWTensors> groups;  // by decay and step number
  for (const Slot& slot : slots_) {
    const Parameter& parameter = *slot.parameter;
    if (!parameter.has_gradient()) continue;
    AdamWTensors& group = groups[{parameter.decays(), ++*slot.steps.data_ptr<int64_t>()}];
    group.weights.push_back(parameter.value().detach());
    group.gradients.push_back(parameter.gradient());
    group.means.push_back(slot.mean);
    group.squares.push_back(slot.square);
  }
  for (const auto& [kind, tensors] : groups) {
    adamw_update(tensors, {.gradient_scale = clip / loss_scale,
                           .rate = rate,
                           .weight_decay = kind.first ? options_.weight_decay : 0,
                           .beta1 = options_.adam_beta1,
                           .beta2 = options_.adam_beta2,
                           .epsilon = options_.adam_epsilon,
                           .number = kind.second});
  }
}

NamedTensors AdamW::state() const {
  NamedTensors all;
  for (const Slot& slot : slots_) {
    for (const auto& [name, view] : slot.parameter->split(slot.mean)) {
      all.emplace_back("exp_avg/" + name, view);
      all.emplace_back("step/" + name, slot.steps);
    }
    for (const auto& [name, view] : slot.parameter->split(slot.square)) {
      all.emplace_back("exp_avg_sq/" + name, view);
    }
  }
  return all;
}

}  // namespace quadriga
