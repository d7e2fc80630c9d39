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
  Parameter& parameter(const std::vector<int64_t>& shape) {
    auto& added = *parameters_.emplace_back(std::make_unique<Parameter>(
        std::vector<Parameter::Part>{{"p", shape}}, Parameter::Decay::kNo));
    added.set_value(at::randn(shape));
    added.set_gradient_buffer(at::randn(shape));  // what a buffer held must not matter
    return added;
  }

  at::Tensor input(const std::vector<int64_t>& shape, double scale = 1) {
    return inputs_.emplace_back(at::randn(shape).mul(scale).requires_grad_(true));
  }

  // Outputs and all gradients, summed over two passes.
  void expect_equal(const std::function<at::Tensor()>& fast,
                    const std::function<at::Tensor()>& twin, double tolerance = 1e-5) {
    const at::Tensor weights = at::randn(twin().sizes());
    const std::vector<at::Tensor> found = results(fast, weights);
    const std::vector<at::Tensor> expected = results(twin, weights);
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

 private:
  std::vector<at::Tensor> results(const std::function<at::Tensor()>& operation,
                                  const at::Tensor& weights) {
    for (const at::Tensor& input : inputs_) input.mutable_grad().reset();
    for (const auto& parameter : parameters_) parameter->forget_gradient();
    std::vector<at::Tensor> all{operation().detach()};
    for (int pass = 0; pass < 2; ++pass) {
      run_backward({operation()}, {weights});
      for (const auto& parameter : parameters_) parameter->collect_autograd();
    }
    for (const at::Tensor& input : inputs_) all.push_back(input.grad());
    for (const auto& parameter : parameters_) all.push_back(parameter->gradient_or_zeros().clone());
    return all;
  }

  std::vector<std::unique_ptr<Parameter>> parameters_;
  std::vector<at::Tensor> inputs_;
};

}  // namespace quadriga::testing
