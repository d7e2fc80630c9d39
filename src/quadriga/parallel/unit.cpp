#include "quadriga/parallel/unit.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>

#include <utility>

namespace quadriga {
namespace {

// Each parameter and each shard starts on a cache line.
constexpr int64_t kAlignment = 16;

int64_t round_up(int64_t count, int64_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

bool has_memory(const at::Tensor& flat) { return flat.storage().data() != nullptr; }

void free_memory(const at::Tensor& flat) {
  flat.storage().set_data_ptr_noswap(c10::DataPtr(nullptr, flat.device()));
}

void restore_memory(const at::Tensor& flat) {
  const at::Tensor fresh = at::empty_like(flat);
  flat.storage().set_data_ptr_noswap(
      fresh.storage().set_data_ptr(c10::DataPtr(nullptr, flat.device())));
}

void finish(Communicator::Wait& wait) {
  if (wait) std::exchange(wait, nullptr)();
}

}  // namespace

Unit::Unit(std::vector<Parameter*> parameters, const at::TensorOptions& storage, Sharding sharding,
           Communicator& workers)
    : parameters_(std::move(parameters)), sharding_(sharding), workers_(workers) {
  int64_t length = 0;
  for (const Parameter* parameter : parameters_) {
    offsets_[parameter] = length;
    length += round_up(parameter->elements(), kAlignment);
  }
  weights_ = at::empty({round_up(length, kAlignment * workers.size())}, storage);
  own_weights_ = own_shard(weights_);
  for (Parameter* parameter : parameters_) {
    parameter->set_value(weights_.narrow(0, offsets_[parameter], parameter->elements()));
  }
  if (sharding_ < Sharding::kWeights) return;
  free_memory(weights_);
  own_weights_ = at::empty_like(own_weights_);
}

at::Tensor Unit::own_shard(const at::Tensor& flat) const {
  return workers_.shard_of(flat, workers_.rank());
}

Held Unit::part_of_shard(const at::Tensor& shard, const Parameter& parameter) const {
  return Held{shard, workers_.rank() * shard.numel(), true}.within(offsets_.at(&parameter),
                                                                   parameter.elements());
}

Held Unit::weights_of(const Parameter& parameter) const {
  if (sharding_ < Sharding::kWeights) return Held::whole(parameter.value());
  return part_of_shard(own_weights_, parameter);
}

void Unit::fetch_weights() {
  if (has_memory(weights_)) return;
  restore_memory(weights_);
  own_shard(weights_).copy_(own_weights_);
  gathering_ = workers_.start_all_gather(weights_);
}

void Unit::await_weights() { finish(gathering_); }

void Unit::drop_weights() {
  if (sharding_ < Sharding::kWeights || !has_memory(weights_)) return;
  await_weights();
  free_memory(weights_);
}

void Unit::prepare_training() {
  gradients_ = weights_.new_empty(weights_.sizes());
  own_gradients_ = own_shard(gradients_);
  if (sharding_ >= Sharding::kGradients) {
    free_memory(gradients_);
    own_gradients_ = at::empty_like(own_gradients_);
  } else {
    gradients_.zero_();
  }
  for (Parameter* parameter : parameters_) {
    parameter->set_gradient_buffer(
        gradients_.narrow(0, offsets_[parameter], parameter->elements()));
    if (sharding_ == Sharding::kNothing) continue;
    parameter->set_share({part_of_shard(own_weights_, *parameter),
                          part_of_shard(own_gradients_, *parameter).elements});
  }
}

void Unit::begin_step() {
  for (Parameter* parameter : parameters_) parameter->forget_gradient();
  used_.assign(parameters_.size(), false);
  has_sums_ = false;
}

void Unit::open_gradients() {
  if (has_memory(gradients_)) return;
  restore_memory(gradients_);
  // The gaps count in the norm.
  for (size_t i = 0; i < parameters_.size(); ++i) {
    const int64_t end = offsets_[parameters_[i]] + parameters_[i]->elements();
    const int64_t next =
        i + 1 < parameters_.size() ? offsets_[parameters_[i + 1]] : gradients_.numel();
    if (end < next) gradients_.slice(0, end, next).zero_();
  }
}

void Unit::start_sum() {
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (parameters_[i]->has_gradient()) used_[i] = true;
    parameters_[i]->gradient_or_zeros();
    parameters_[i]->forget_gradient();
  }
  summing_ = sharding_ == Sharding::kNothing ? workers_.start_sum(gradients_)
                                             : workers_.start_reduce_scatter(gradients_);
}

void Unit::finish_sum() {
  finish(summing_);
  if (sharding_ < Sharding::kGradients) return;
  if (std::exchange(has_sums_, true)) {
    own_gradients_.add_(own_shard(gradients_));
  } else {
    own_gradients_.copy_(own_shard(gradients_));
  }
  free_memory(gradients_);
}

// The next forward waits for each unit as it gets to it.
void Unit::spread_weights() {
  if (sharding_ == Sharding::kNothing || sharding_ == Sharding::kWeights) return;
  gathering_ = workers_.start_all_gather(weights_);
}

void Unit::update_whole(const std::function<void()>& update) {
  if (sharding_ == Sharding::kNothing) return update();
  fetch_weights();
  open_gradients();
  if (sharding_ >= Sharding::kGradients) own_shard(gradients_).copy_(own_gradients_);
  workers_.start_all_gather(gradients_)();
  await_weights();
  update();
  if (sharding_ >= Sharding::kGradients) free_memory(gradients_);
  if (sharding_ == Sharding::kWeights) own_weights_.copy_(own_shard(weights_));
  drop_weights();
}

}  // namespace quadriga
