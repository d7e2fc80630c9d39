#pragma once

#include <ATen/ops/randn.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "quadriga/kernels/autograd.h"
#include "quadriga/kernels/sample.h"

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

// A sample on which an operation and its twin are run and compared.
struct Twins : Sample {
  using Sample::Sample;

  void expect_equal(const Operation& fast, const Operation& twin, double tolerance = 1e-5) {
    const Results found = results(fast);
    EXPECT_LE(error(found, results(twin)), tolerance);
  }
};

}  // namespace quadriga::testing
