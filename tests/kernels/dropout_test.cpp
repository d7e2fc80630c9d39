#include "quadriga/kernels/dropout.h"

#include <ATen/ops/ones.h>
#include <gtest/gtest.h>

#include "quadriga/data/packing.h"

namespace quadriga {
namespace {

constexpr int64_t kTokens = 1000;
constexpr int64_t kWidth = 768;
constexpr double kProbability = 0.1;

at::Tensor factors(uint32_t step_key, int64_t example, uint32_t site) {
  TokenKeys keys(step_key);
  keys.add_example(example, kTokens);
  return dropout(at::ones({kTokens, kWidth}), {keys.tensor(), site, kProbability});
}

double correlation(const at::Tensor& a, const at::Tensor& b) {
  return a.sub(1).mul(b.sub(1)).mean().item<double>() * (1 - kProbability) / kProbability;
}

TEST(Dropout, DropsItsShareAndKeepsTheMean) {
  const at::Tensor mask = factors(1, 2, 3);
  const at::Tensor dropped = mask.eq(0).to(at::kFloat);
  EXPECT_NEAR(dropped.mean().item<double>(), kProbability, 2e-3);
  EXPECT_NEAR(mask.mean().item<double>(), 1, 2e-3);
  // As binomial counts spread.
  EXPECT_NEAR(dropped.sum(0).var().item<double>(), kTokens * 0.09, kTokens * 0.02);
  EXPECT_NEAR(dropped.sum(1).var().item<double>(), kWidth * 0.09, kWidth * 0.02);
}

TEST(Dropout, IsIndependentBetweenStepsExamplesSitesTokensAndColumns) {
  const at::Tensor mask = factors(1, 2, 3);
  EXPECT_NEAR(correlation(mask, factors(1, 2, 3)), 1, 2e-2);
  for (const at::Tensor& other : {factors(2, 2, 3), factors(1, 3, 3), factors(1, 2, 4),
                                  factors(2, 1, 3), mask.roll(1, 0), mask.roll(1, 1)}) {
    EXPECT_NEAR(correlation(mask, other), 0, 5e-3);
  }
}

TEST(Dropout, DoesNotDependOnAnExamplesNeighbours) {
  TokenKeys keys(1);
  keys.add_example(9, 5);
  keys.add_example(2, kTokens);
  const at::Tensor both =
      dropout(at::ones({5 + kTokens, kWidth}), {keys.tensor(), 3, kProbability});
  EXPECT_TRUE(both.slice(0, 5).equal(factors(1, 2, 3)));
}

}  // namespace
}  // namespace quadriga
