#include "quadriga/parallel/pass.h"

#include <ATen/ops/zeros.h>

#include "quadriga/kernels/autograd.h"

namespace quadriga {

Pass::Pass(Value piece, const Terms& counts) : state_(std::move(piece)) {
  for (const auto& [term, count] : counts) slopes_[term] = count > 0 ? 1 / count : 0.0;
  state_["slopes"] = slopes_;
}

// A tensor that a block passes on untouched stays the leaf that it was. It collects gradients from
// every later block before the block that made it is taken back.
void Pass::forward(const Block& block) {
  block.forward(state_);
  Boundary boundary{&block};
  state_.for_each_tensor([&](at::Tensor& tensor) {
    if (!tensor.grad_fn()) return;
    boundary.outputs.push_back(tensor);
    tensor = tensor.detach().requires_grad_(true);
    boundary.leaves.push_back(tensor);
  });
  boundaries_.push_back(std::move(boundary));
}

at::Tensor Pass::loss() {
  at::Tensor total = at::zeros({}, at::kDouble);
  for (const auto& [term, sum] : state_.at("loss").as<Value::Map>()) {
    const double slope = slopes_.at(term).as<double>();
    if (slope > 0) total = total.add(sum.as<at::Tensor>().to(at::kDouble).mul(slope));
  }
  if (total.requires_grad()) run_backward({total}, {});
  state_ = {};
  return total.detach();
}

void Pass::backward() {
  const Boundary boundary = std::move(boundaries_.back());
  boundaries_.pop_back();
  std::vector<at::Tensor> outputs;
  std::vector<at::Tensor> gradients;
  for (size_t i = 0; i < boundary.leaves.size(); ++i) {
    if (!boundary.leaves[i].grad().defined()) continue;
    outputs.push_back(boundary.outputs[i]);
    gradients.push_back(boundary.leaves[i].grad());
  }
  run_backward(outputs, gradients);
  for (const auto& parameter : boundary.block->parameters()) parameter->collect_autograd();
}

}  // namespace quadriga
