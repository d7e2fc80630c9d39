#include "quadriga/parallel/pass.h"

#include <ATen/ops/zeros.h>

#include "quadriga/device/lazy.h"
#include "quadriga/kernels/autograd.h"

namespace quadriga {

void move_state(Value& state, c10::Device device) {
  const bool has_cache = state.contains("cache");
  Value cache = has_cache ? std::exchange(state["cache"], {}) : Value();
  state.for_each_tensor([&](at::Tensor& tensor) { tensor = tensor.to(device); });
  if (has_cache) state["cache"] = std::move(cache);
}

void run_block(const Block& block, Value& state) {
  block.forward(state);
  state.for_each_tensor([&](at::Tensor& tensor) {
    for (const auto& parameter : block.parameters()) {
      if (tensor.is_alias_of(parameter->value())) tensor = tensor.clone();
    }
  });
}

Pass::Pass(Value piece, c10::Device device, const Terms& counts)
    : state_(std::move(piece)), device_(device) {
  for (const auto& [term, count] : counts) slopes_[term] = count > 0 ? 1 / count : 0.0;
  state_["slopes"] = slopes_;
}

// A tensor that is passed on untouched stays the leaf that it was. It collects gradients from every
// later block before the block that made it is taken back.
Pass::Boundary& Pass::detach_state(const Block* block) {
  Boundary& boundary = boundaries_.emplace_back();
  boundary.block = block;
  state_.for_each_tensor([&](at::Tensor& tensor) {
    if (!tensor.grad_fn()) return;
    boundary.outputs.push_back(tensor);
    tensor = tensor.detach().requires_grad_(true);
    boundary.leaves.push_back(tensor);
  });
  return boundary;
}

// A block that is to be recomputed builds its graph all the same, and drops it. So it runs the same
// kernels both times, and it is known which of its outputs need a gradient.
void Pass::forward(const Block& block, c10::Device device, bool recompute) {
  if (std::exchange(device_, device) != device) {
    move_state(state_, device);
    detach_state(nullptr);
  }
  std::optional<Value> input;
  if (recompute) input = state_;
  run_block(block, state_);
  Boundary& boundary = detach_state(&block);
  if (!recompute || boundary.leaves.empty()) return;
  boundary.outputs.clear();
  boundary.input = std::move(input);
}

at::Tensor Pass::loss() {
  at::Tensor total = at::zeros({}, at::kDouble);
  for (const auto& [term, sum] : state_.at("loss").as<Value::Map>()) {
    const double slope = slopes_.at(term).as<double>();
    const at::Tensor wide = sum.as<at::Tensor>().to(at::kDouble);
    if (slope > 0) total = total.add(wide.mul(lazy::varying(slope, wide)));
  }
  if (total.requires_grad()) run_backward({total}, {});
  state_ = {};
  return total.detach();
}

void Pass::backward() {
  take_back();
  if (!boundaries_.empty() && boundaries_.back().block == nullptr) take_back();
}

void Pass::take_back() {
  Boundary boundary = std::move(boundaries_.back());
  boundaries_.pop_back();
  if (boundary.input) {
    run_block(*boundary.block, *boundary.input);
    boundary.input->for_each_tensor([&](const at::Tensor& tensor) {
      if (tensor.grad_fn()) boundary.outputs.push_back(tensor);
    });
  }
  std::vector<at::Tensor> outputs;
  std::vector<at::Tensor> gradients;
  for (size_t i = 0; i < boundary.leaves.size(); ++i) {
    if (!boundary.leaves[i].grad().defined()) continue;
    outputs.push_back(boundary.outputs.at(i));
    gradients.push_back(boundary.leaves[i].grad());
  }
  run_backward(outputs, gradients);
  if (boundary.block == nullptr) return;
  for (const auto& parameter : boundary.block->parameters()) parameter->collect_autograd();
}

}  // namespace quadriga
