#include "quadriga/optim/adamw.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <map>

namespace quadriga {
namespace {

// Long enough for a copy to reach the bus's speed.
constexpr int64_t kMostStaged = 4 << 20;

}  // namespace

AdamW::AdamW(const std::vector<Parameter*>& parameters, const OptimiserOptions& options,
             std::optional<c10::Device> host)
    : Optimiser(parameters, options) {
  int64_t staged = 0;
  bool pins = false;
  for (const Parameter* parameter : trained()) {
    const at::Tensor& gradient = parameter->share().gradient;
    const c10::Device place = host.value_or(gradient.device());
    const auto zeros = [&] { return at::zeros(gradient.sizes(), at::device(place)); };
    moments_.push_back({zeros(), zeros()});
    if (place != gradient.device()) staged = std::max(staged, gradient.numel());
    pins |= gradient.is_cuda();
  }
  if (!host || staged == 0) return;
  staging_ = at::empty({2, std::min(staged, kMostStaged)}, at::device(*host).pinned_memory(pins));
}

void AdamW::apply(const std::vector<Due>& due, double rate, double gradient_scale) {
  const auto step_for = [&](double weight_decay, int64_t number) {
    return AdamWStep{.gradient_scale = gradient_scale,
                     .rate = rate,
                     .weight_decay = weight_decay,
                     .beta1 = options().adam_beta1,
                     .beta2 = options().adam_beta2,
                     .epsilon = options().adam_epsilon,
                     .number = number};
  };
  // By decay, step number and device.
  std::map<std::tuple<double, int64_t, std::string>, AdamWTensors> groups;
  for (const auto& [index, number, weight_decay] : due) {
    const Parameter::Share& share = trained()[index]->share();
    const Moments& moments = moments_[index];
    if (share.gradient.numel() == 0) continue;
    if (moments.mean.device() != share.gradient.device()) {
      update_on_host(share, moments, step_for(weight_decay, number));
      continue;
    }
    AdamWTensors& group = groups[{weight_decay, number, share.gradient.device().str()}];
    group.weights.push_back(share.weights.elements);
    group.gradients.push_back(share.gradient);
    group.means.push_back(moments.mean);
    group.squares.push_back(moments.square);
  }
  for (const auto& [kind, tensors] : groups) {
    adamw_update(tensors, step_for(std::get<0>(kind), std::get<1>(kind)));
  }
}

// The host keeps no second copy of the weights, which would take half as much again.
void AdamW::update_on_host(const Parameter::Share& share, const Moments& moments,
                           const AdamWStep& step) const {
  for (int64_t first = 0; first < share.gradient.numel(); first += staging_.size(1)) {
    const auto part = [&](const at::Tensor& all) {
      return all.slice(0, first, first + staging_.size(1));
    };
    const at::Tensor weights = part(share.weights.elements);
    const std::vector<at::Tensor> staged = staging_.narrow(1, 0, weights.numel()).unbind();
    staged[0].copy_(weights);
    staged[1].copy_(part(share.gradient));
    adamw_update({{staged[0]}, {staged[1]}, {part(moments.mean)}, {part(moments.square)}}, step);
    weights.copy_(staged[0]);
  }
}

std::vector<at::Tensor> AdamW::own_tensors() const {
  std::vector<at::Tensor> all;
  for (const auto& [mean, square] : moments_) all.insert(all.end(), {mean, square});
  return all;
}

Portions AdamW::statistics() const {
  Portions all;
  for (size_t i = 0; i < moments_.size(); ++i) {
    const auto add = [&](const std::string& prefix, const at::Tensor& moment) {
      Held held = trained()[i]->share().weights;
      held.elements = moment.view(-1);
      all.append_range(trained()[i]->split(held, prefix));
    };
    add("exp_avg/", moments_[i].mean);
    add("exp_avg_sq/", moments_[i].square);
  }
  return all;
}

}  // namespace quadriga
