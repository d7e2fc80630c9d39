#include "quadriga/optim/optimiser.h"

#include <ATen/ops/zeros.h>

#include <algorithm>
#include <utility>

namespace quadriga {

Optimiser::Optimiser(const std::vector<Parameter*>& parameters, OptimiserOptions options)
    : options_(std::move(options)) {
  for (Parameter* parameter : parameters) {
    if (!parameter->trained()) continue;
    indices_[parameter] = trained_.size();
    trained_.push_back(parameter);
    steps_.push_back(at::zeros({}, at::kLong));
  }
}

void Optimiser::update(const std::vector<Parameter*>& parameters, const Step& step) {
  constexpr double kClipEpsilon = 1e-6;  // as in torch.nn.utils.clip_grad_norm_
  const double limit = options_.max_grad_norm;
  const double clip = limit > 0 ? std::min(1.0, limit / (step.gradient_norm + kClipEpsilon)) : 1;
  std::vector<Due> due;
  for (const Parameter* parameter : parameters) {
    if (!parameter->has_gradient()) continue;
    const size_t index = indices_.at(parameter);
    const double decay =
        parameter->decays() || options_.decay_all_weights ? options_.weight_decay : 0;
    due.push_back({index, ++*steps_[index].data_ptr<int64_t>(), decay});
  }
  apply(due, step.rate, clip / step.loss_scale);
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
