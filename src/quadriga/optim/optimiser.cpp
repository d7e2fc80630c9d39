#include "quadriga/optim/optimiser.h"

#include <ATen/ops/zeros.h>

#include <algorithm>
#include <ranges>
#include <utility>

namespace quadriga {
namespace {

constexpr double kClipEpsilon = 1e-6;  // as in torch.nn.utils.clip_grad_norm_

}  // namespace

Optimiser::Optimiser(const std::vector<Parameter*>& parameters, OptimiserOptions options)
    : options_(std::move(options)) {
  for (Parameter* parameter : parameters) {
    if (!parameter->trained()) continue;
    indices_[parameter] = trained_.size();
    trained_.push_back(parameter);
    steps_.push_back(at::zeros({}, at::kLong));
  }
}

std::vector<Optimiser::Due> Optimiser::count_due(const std::vector<Parameter*>& parameters) {
  std::vector<Due> due;
  for (const Parameter* parameter : parameters) {
    if (!parameter->has_gradient()) continue;
    const size_t index = indices_.at(parameter);
    const double decay =
        parameter->decays() || options_.decay_all_weights ? options_.weight_decay : 0;
    due.push_back({index, ++*steps_[index].data_ptr<int64_t>(), decay});
  }
  return due;
}

void Optimiser::update(const std::vector<Parameter*>& parameters, const Step& step) {
  const double limit = options_.max_grad_norm;
  const double clip = limit > 0 ? std::min(1.0, limit / (step.gradient_norm + kClipEpsilon)) : 1;
  apply(count_due(parameters), step.rate, clip / step.loss_scale);
}

// A compiler makes one pass of all this, and none of the copies.
void Optimiser::update_unread(const std::vector<Parameter*>& parameters, double rate,
                              const at::Tensor& gradient_norm, const at::Tensor& applies) {
  const double limit = options_.max_grad_norm;
  const at::Tensor clip =
      gradient_norm.add(kClipEpsilon).reciprocal().mul(limit).clamp_max(1).to(at::kFloat);
  std::vector<at::Tensor> changed = own_tensors();
  for (const Parameter* parameter : parameters) {
    if (limit > 0) parameter->share().gradient.mul_(clip);
    changed.push_back(parameter->share().weights.elements);
  }
  std::vector<at::Tensor> earlier;
  earlier.reserve(changed.size());
  for (const at::Tensor& tensor : changed) earlier.push_back(tensor.clone());
  apply(count_due(parameters), rate, 1);
  for (const auto& [now, before] : std::views::zip(changed, earlier)) {
    now.copy_(now.where(applies, before));
  }
}

void Optimiser::take_back_counts() {
  for (const auto& [parameter, count] : std::views::zip(trained_, steps_)) {
    if (parameter->has_gradient()) count.sub_(1);
  }
}

Portions Optimiser::state() const {
  Portions all = statistics();
  for (size_t i = 0; i < trained_.size(); ++i) {
    for (const Parameter::Part& part : trained_[i]->parts()) {
      all.push_back(Portion::whole("step/" + part.name, steps_[i]));
    }
  }
  return all;
}

}  // namespace quadriga
