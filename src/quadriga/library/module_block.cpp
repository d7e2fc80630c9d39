#include "quadriga/library/module_block.h"

#include <ATen/Context.h>
#include <ATen/autocast_mode.h>
#include <c10/util/ScopeExit.h>

#include "quadriga/base/error.h"
#include "quadriga/device/lazy.h"
#include "quadriga/kernels/autograd.h"

namespace quadriga {

Module::Output forward_in(c10::ScalarType type, c10::Device device, Module& module,
                          const Value& batch, Module::Mode mode) {
  if (type == c10::kFloat) return module.forward(batch, mode);
  const c10::DeviceType kind = device.type();
  const auto restore = c10::make_scope_exit([kind, was_on = at::autocast::is_autocast_enabled(kind),
                                             was = at::autocast::get_autocast_dtype(kind)] {
    at::autocast::decrement_nesting();
    at::autocast::clear_cache();
    at::autocast::set_autocast_enabled(kind, was_on);
    at::autocast::set_autocast_dtype(kind, was);
  });
  at::autocast::increment_nesting();
  at::autocast::set_autocast_enabled(kind, true);
  at::autocast::set_autocast_dtype(kind, type);
  return module.forward(batch, mode);
}

void take_gradients(const at::Tensor& loss, const NamedTensors& leaves,
                    const std::function<void(size_t, const at::Tensor&)>& take) {
  const auto clear = c10::make_scope_exit([&] {
    for (const NamedTensor& leaf : leaves) leaf.tensor.mutable_grad().reset();
  });
  if (loss.requires_grad()) run_backward({loss}, {});
  for (size_t i = 0; i < leaves.size(); ++i) {
    const at::Tensor gradient = std::exchange(leaves[i].tensor.mutable_grad(), at::Tensor());
    if (gradient.defined()) take(i, gradient.is_sparse() ? gradient.to_dense() : gradient);
  }
}

void seed_generator(c10::Device device, int64_t key) {
  if (lazy::has(device)) return lazy::runtime().seed(device, key);
  at::Generator generator = at::globalContext().defaultGenerator(device);
  const std::scoped_lock lock(generator.mutex());
  generator.set_current_seed(key);
}

ModuleBlock::ModuleBlock(Module& module, NamedTensors trained, const Settings& settings)
    : module_(module), trained_(std::move(trained)), settings_(settings) {
  for (const NamedTensor& leaf : trained_) {
    declare({{leaf.name, leaf.tensor.sizes().vec()}},
            leaf.decays ? Parameter::Decay::kYes : Parameter::Decay::kNo);
  }
}

void ModuleBlock::forward(Value& state) const {
  // A weight in another type than fp32 is a copy of its parameter.
  for (size_t i = 0; i < trained_.size(); ++i) {
    const at::Tensor& value = parameters()[i]->value();
    if (!trained_[i].tensor.is_alias_of(value)) trained_[i].tensor.detach().copy_(value.detach());
  }
  const bool trains = state.contains("slopes");
  if (trains) seed_generator(settings_.device, state.at("key").as<int64_t>());
  Module::Output output =
      forward_in(settings_.product_type, settings_.device, module_, state.at("batch"),
                 trains ? Module::Mode::kTrain : settings_.evaluation_mode);
  if (trains && !output.loss.defined()) {
    throw UserError("the model returned no loss",
                    "Give it examples with labels, under the names that its forward takes.");
  }
  // A mean over nothing is not a number.
  const double weight = state.at("weight").as<double>();
  Value::Map terms;
  if (output.loss.defined() && weight > 0) {
    const at::Tensor mean = output.loss.to(at::kFloat);
    const at::Tensor sum = mean.mul(lazy::varying(weight, mean));
    terms[kModuleTerm] = sum.detach();
    if (trains) {
      take_gradients(
          sum.mul(lazy::varying(state.at("slopes").at(kModuleTerm).as<double>(), sum)), trained_,
          [&](size_t i, const at::Tensor& gradient) { parameters()[i]->add_gradient(gradient); });
    }
  }
  state = Value::Map{{"loss", std::move(terms)}};
  if (!trains && settings_.evaluation_mode == Module::Mode::kOutputs) {
    output.values.for_each_tensor([](at::Tensor& tensor) { tensor = tensor.detach(); });
    state["outputs"] = std::move(output.values);
  }
}

}  // namespace quadriga
