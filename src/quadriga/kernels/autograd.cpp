#include "quadriga/kernels/autograd.h"

#include <ATen/ops/zeros.h>
#include <c10/core/AutogradState.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/functions/utils.h>

#include "quadriga/kernels/gpu.h"

namespace quadriga {
namespace {

using torch::autograd::Node;
using torch::autograd::variable_list;

// A bare node: torch::autograd::Function would cost as much as the launch of the kernel itself.
struct Kernel final : Node {
  Backward backward;

  variable_list apply(variable_list&& output_gradients) override {
    variable_list gradients;
    if (at::Tensor gradient = std::move(output_gradients[0]); gradient.defined()) {
      if (!gradient.is_contiguous() || !gpu::is_aligned(gradient)) {
        gradient = gradient.clone(at::MemoryFormat::Contiguous);
      }
      gradients = std::exchange(backward, nullptr)(gradient);
    }
    gradients.resize(num_outputs());
    return gradients;
  }
};

// Which pointer holds a node depends on the release of LibTorch.
template <class Kind, class Pointer = decltype(torch::autograd::Edge::function)>
Pointer make_node() {
  if constexpr (std::is_same_v<Pointer, std::shared_ptr<Node>>) {
    return std::make_shared<Kind>();
  } else {
    return c10::make_intrusive<Kind>();
  }
}

}  // namespace

at::Tensor with_backward(at::Tensor output, c10::ArrayRef<at::Tensor> inputs,
                         c10::ArrayRef<Parameter*> parameters, Backward backward) {
  const auto needs = [](const at::Tensor& input) {
    return input.defined() && input.requires_grad();
  };
  const auto is_trained = [](const Parameter* one) { return one != nullptr && one->trained(); };
  if (!at::GradMode::is_enabled() ||
      (std::ranges::none_of(inputs, needs) && std::ranges::none_of(parameters, is_trained))) {
    return output;
  }
  const auto node = make_node<Kernel>();
  static_cast<Kernel&>(*node).backward = std::move(backward);
  node->set_next_edges(torch::autograd::collect_next_edges(inputs));
  if (output.is_view()) output = output.detach();
  torch::autograd::set_history(output, node);
  return output;
}

void run_backward(const std::vector<at::Tensor>& outputs,
                  const std::vector<at::Tensor>& gradients) {
  if (outputs.empty()) return;
  // On this thread, whose device is current, and not on one that LibTorch keeps for the device.
  c10::AutogradState& settings = c10::AutogradState::get_tls_state();
  const auto restore = c10::make_scope_exit([&, earlier = settings.get_multithreading_enabled()] {
    settings.set_multithreading_enabled(earlier);
  });
  settings.set_multithreading_enabled(false);
  try {
    torch::autograd::backward(outputs, gradients);
  } catch (const c10::OutOfMemoryError&) {
    // The engine keeps what was left to do, and so the graph's memory, until it next runs.
    const c10::AutoGradMode with_gradients(true);
    torch::autograd::backward({at::zeros({}).requires_grad_(true).neg()});
    throw;
  }
}

}  // namespace quadriga
