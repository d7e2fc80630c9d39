#include "quadriga/kernels/sample.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>

#include <cmath>
#include <limits>

#include "quadriga/kernels/autograd.h"

namespace quadriga {

Sample::Sample(const at::TensorOptions& place, at::ScalarType precision)
    : place_(place), precision_(precision), generator_(at::detail::createCPUGenerator(1)) {}

at::Tensor Sample::draw(at::IntArrayRef shape, double scale) {
  const at::Tensor values = at::randn(shape, generator_, at::kFloat).mul(scale);
  return values.to(precision_).to(at::kFloat).to(place_.device());
}

Parameter& Sample::parameter(const std::vector<int64_t>& shape) {
  auto& added = *parameters_.emplace_back(std::make_unique<Parameter>(
      std::vector<Parameter::Part>{{"p", shape}}, Parameter::Decay::kNo));
  added.set_value(draw(shape));
  added.set_gradient_buffer(draw(shape));  // what a buffer held must not matter
  added.set_operand_type(place_.dtype().toScalarType());
  return added;
}

at::Tensor Sample::input(const std::vector<int64_t>& shape, double scale) {
  return inputs_.emplace_back(draw(shape, scale).to(place_).requires_grad_(true));
}

at::Tensor Sample::wide_input(const std::vector<int64_t>& shape, double scale) {
  return inputs_.emplace_back(draw(shape, scale).requires_grad_(true));
}

at::Tensor Sample::indices(const std::vector<int64_t>& shape, int64_t end) {
  return at::randint(end, shape, generator_, at::kLong).to(place_.device());
}

Packing Sample::packing(const std::vector<int64_t>& lengths) const {
  return Packing::from(Packing::of(lengths).value().to(place_.device()));
}

Dropout Sample::dropout(int64_t tokens, double probability) const {
  TokenKeys keys(7);
  keys.add_example(3, tokens);
  return {keys.tensor().to(place_.device()), 99, probability};
}

Sample::Results Sample::results(const Operation& operation) {
  Results all{operation().detach()};
  if (!weights_.defined() || weights_.sizes() != all[0].sizes()) weights_ = draw(all[0].sizes());
  for (const at::Tensor& input : inputs_) input.mutable_grad().reset();
  for (const auto& parameter : parameters_) parameter->forget_gradient();
  for (int pass = 0; pass < 2; ++pass) {
    const at::Tensor output = operation();
    if (output.requires_grad()) run_backward({output}, {weights_.to(output.scalar_type())});
    for (const auto& parameter : parameters_) parameter->collect_autograd();
  }
  for (const at::Tensor& input : inputs_) {
    all.push_back(input.grad().defined() ? input.grad() : input.new_zeros(input.sizes()));
  }
  for (const auto& parameter : parameters_) all.push_back(parameter->gradient_or_zeros());
  for (at::Tensor& result : all) result = result.cpu().to(at::kDouble, false, /*copy=*/true);
  return all;
}

double Sample::error(const Results& found, const Results& expected) {
  constexpr double kEndless = std::numeric_limits<double>::infinity();
  const auto norm = [](const at::Tensor& x) { return x.norm().item<double>(); };
  // A gradient may be a sum that cancels, so its floor is 1% of the norm of them all.
  double floor = 0;
  for (size_t i = 1; i < found.size(); ++i) floor = std::hypot(floor, 0.01 * norm(expected[i]));
  double largest = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    if (found[i].sizes() != expected[i].sizes()) return kEndless;
    const double gap = norm(found[i].sub(expected[i]));
    if (!std::isfinite(gap)) return kEndless;
    if (gap > 0) largest = std::max(largest, gap / std::max(norm(expected[i]), i > 0 ? floor : 0));
  }
  return largest;
}

double Sample::error(c10::Device device, at::ScalarType type,
                     const std::function<Operation(Sample&)>& prepare) {
  const auto results_on = [&](const at::TensorOptions& place) {
    Sample sample(place, type);
    return sample.results(prepare(sample));
  };
  return error(results_on(at::device(device).dtype(type)), results_on(at::dtype(at::kFloat)));
}

}  // namespace quadriga
