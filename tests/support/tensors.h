#pragma once

#include <ATen/ops/randn.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <memory>
#include <vector>

#include "quadriga/kernels/autograd.h"
#include "quadriga/kernels/parameter.h"

namespace quadriga::testing {

// The L2 error, against the larger of the reference's norm and `floor`.
inline ::testing::AssertionResult is_close(const at::Tensor& found, const at::Tensor& expected,
                                           double tolerance = 1e-5, double floor = 0) {
  if (found.sizes() != expected.sizes()) {
    return ::testing::AssertionFailure() << found.sizes() << " is not " << expected.sizes();
  }
  const auto error = found.to(at::kDouble).sub(expected).norm().item<double>();
  const auto size = expected.norm().item<double>();
  if (error <= tolerance * std::max(size, floor)) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "an error of " << error << " on a norm of " << size;
}

// Random parameters and inputs, on which an operation and its twin are run and compared.
class Twins {
 public:
  // Every random value is one that `precision` can hold.
  explicit Twins(const at::TensorOptions& place = at::dtype(at::kFloat),
                 at::ScalarType precision = at::kFloat)
      : place_(place), precision_(precision) {}

  Parameter& parameter(const std::vector<int64_t>& shape) {
    auto& added = *parameters_.emplace_back(std::make_unique<Parameter>(
        std::vector<Parameter::Part>{{"p", shape}}, Parameter::Decay::kNo));
    added.set_value(draw(shape));
    added.set_gradient_buffer(draw(shape));  // what a buffer held must not matter
    added.set_operand_type(place_.dtype().toScalarType());
    return added;
  }

  at::Tensor input(const std::vector<int64_t>& shape, double scale = 1) {
    return inputs_.emplace_back(draw(shape, scale).to(place_).requires_grad_(true));
  }
  at::Tensor wide_input(const std::vector<int64_t>& shape, double scale = 1) {
    return inputs_.emplace_back(draw(shape, scale).requires_grad_(true));
  }

  // The output and all gradients, summed over two passes, on the host.
  std::vector<at::Tensor> results(const std::function<at::Tensor()>& operation) {
    std::vector<at::Tensor> all{operation().detach()};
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

  static void expect_equal(const std::vector<at::Tensor>& found,
                           const std::vector<at::Tensor>& expected, double tolerance) {
    EXPECT_TRUE(is_close(found[0], expected[0], tolerance)) << "output";
    // A gradient may be a sum that cancels, so its floor is 1% of the norm of them all.
    double norm = 0;
    for (size_t i = 1; i < found.size(); ++i) {
      norm = std::hypot(norm, expected[i].norm().item<double>());
    }
    for (size_t i = 1; i < found.size(); ++i) {
      EXPECT_TRUE(is_close(found[i], expected[i], tolerance, 0.01 * norm))
          << "gradient " << i << " of the inputs, then the parameters";
    }
  }

  void expect_equal(const std::function<at::Tensor()>& fast,
                    const std::function<at::Tensor()>& twin, double tolerance = 1e-5) {
    expect_equal(results(fast), results(twin), tolerance);
  }

 private:
  at::Tensor draw(at::IntArrayRef shape, double scale = 1) const {
    return at::randn(shape).mul(scale).to(precision_).to(at::kFloat).to(place_.device());
  }

  at::TensorOptions place_;
  at::ScalarType precision_;
  at::Tensor weights_;  // of the output, in backward
  std::vector<std::unique_ptr<Parameter>> parameters_;
  std::vector<at::Tensor> inputs_;
};

}  // namespace quadriga::testing
