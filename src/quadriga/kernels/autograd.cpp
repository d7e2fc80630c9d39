#include "quadriga/kernels/autograd.h"

#include <ATen/ops/zeros.h>
#include <c10/core/AutogradState.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/custom_function.h>

namespace quadriga {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct Recorded : torch::CustomClassHolder {
  at::Tensor output;
  Backward backward;
  std::vector<size_t> defined_inputs;  // their places among all inputs
};

struct Kernel : torch::autograd::Function<Kernel> {
  static at::Tensor forward(AutogradContext* context, at::TensorList /*inputs*/,
                            const c10::intrusive_ptr<Recorded>& recorded) {
    context->saved_data["recorded"] = c10::IValue::make_capsule(recorded);
    return std::move(recorded->output);
  }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is LibTorch's
  static variable_list backward(AutogradContext* context, variable_list output_gradients) {
    const auto capsule = context->saved_data.at("recorded").toCapsule();
    auto& recorded = static_cast<Recorded&>(*capsule);
    const variable_list given =
        std::exchange(recorded.backward, nullptr)(output_gradients[0].contiguous());
    variable_list gradients;
    for (const size_t input : recorded.defined_inputs) {
      gradients.push_back(input < given.size() ? given[input] : at::Tensor());
    }
    gradients.emplace_back();  // for `recorded`
    return gradients;
  }
};

}  // namespace

at::Tensor with_backward(const at::Tensor& output, const std::vector<at::Tensor>& inputs,
                         Backward backward) {
  if (!at::GradMode::is_enabled()) return output;
  const auto recorded = c10::make_intrusive<Recorded>();
  recorded->output = output;
  recorded->backward = std::move(backward);
  variable_list defined;
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (!inputs[input].defined()) continue;
    defined.push_back(inputs[input]);
    recorded->defined_inputs.push_back(input);
  }
  return Kernel::apply(at::TensorList(defined), recorded);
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
