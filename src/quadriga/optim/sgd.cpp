#include "quadriga/optim/sgd.h"

#include <ATen/ops/zeros.h>

#include "quadriga/device/lazy.h"

namespace quadriga {

Sgd::Sgd(const std::vector<Parameter*>& parameters, const OptimiserOptions& options,
         std::optional<c10::Device> host)
    : Optimiser(parameters, options) {
  if (options.sgd_momentum == 0) return;
  for (const Parameter* parameter : trained()) {
    const at::Tensor& gradient = parameter->share().gradient;
    velocities_.push_back(
        at::zeros(gradient.sizes(), at::device(host.value_or(gradient.device()))));
  }
}

// The direction is built in the gradient's buffer, so a device needs no more memory.
void Sgd::apply(const std::vector<Due>& due, double rate, double gradient_scale) {
  for (const Due& one : due) {
    const Parameter::Share& share = trained()[one.index]->share();
    const at::Tensor& weights = share.weights.elements;
    const at::Tensor& direction = share.gradient;
    if (direction.numel() == 0) continue;
    direction.mul_(gradient_scale);
    if (one.weight_decay > 0) direction.add_(weights, one.weight_decay);
    if (!velocities_.empty()) {
      const at::Tensor& velocity = velocities_[one.index];
      direction.copy_(velocity.mul_(options().sgd_momentum).add_(direction.to(velocity.device())));
    }
    if (lazy::has(direction.device())) {
      weights.sub_(direction.mul(lazy::varying(rate, direction)));
    } else {
      weights.sub_(direction, rate);
    }
  }
}

Portions Sgd::statistics() const {
  Portions all;
  for (size_t i = 0; i < velocities_.size(); ++i) {
    Held held = trained()[i]->share().weights;
    held.elements = velocities_[i].view(-1);
    all.append_range(trained()[i]->split(held, "momentum_buffer/"));
  }
  return all;
}

}  // namespace quadriga
