#include "quadriga/device/paper.h"

#include <ATen/ops/empty.h>
#include <gtest/gtest.h>

#include "quadriga/kernels/attention.h"
#include "quadriga/kernels/autograd.h"

namespace quadriga {
namespace {

TEST(Paper, CountsMemoryThatItNeverTakesAndHasNoValues) {
  constexpr int64_t kRows = int64_t{1} << 24;
  const Paper paper({c10::kCPU, c10::kCUDA});
  const at::Tensor table = at::empty({kRows, kRows}, at::device(Paper::device(1)));
  EXPECT_EQ(table.mm(table).size(0), kRows);
  EXPECT_EQ(paper.memory(1).now, 4 * kRows * kRows);
  EXPECT_EQ(paper.memory(1).peak, 8 * kRows * kRows);
  EXPECT_EQ(paper.memory(0).peak, 0);
  EXPECT_THROW(table[0][0].item<float>(), Paper::NoValues);
  EXPECT_THROW(table[0][0].cpu(), Paper::NoValues);
}

// Of forward and backward, as a multiple of the input's.
double attention_memory(c10::DeviceType kind, c10::ScalarType type, bool flash) {
  constexpr int64_t kTokens = 4096;
  const Paper paper({kind});
  vendor::allow_flash_attention(flash);
  const Packing packing =
      Packing::from(Packing::of(std::vector{kTokens}).value().to(Paper::device(0)));
  const at::Tensor x =
      at::empty({kTokens, 384}, at::device(Paper::device(0)).dtype(type)).requires_grad_(true);
  const at::Tensor y = attention({x, packing}, {2, 2, 64, 0.125}, {});
  run_backward({y}, {y.detach()});
  vendor::allow_flash_attention(false);
  EXPECT_EQ(x.grad().sizes(), x.sizes());
  return static_cast<double>(paper.memory(0).peak) / static_cast<double>(x.nbytes());
}

TEST(Paper, TakesThePathOfTheDeviceThatItStandsFor) {
  EXPECT_GT(attention_memory(c10::kPrivateUse1, at::kFloat, false), 40) << "the twin's grid";
  EXPECT_LT(attention_memory(c10::kCUDA, at::kHalf, true), 6);
  EXPECT_LT(attention_memory(c10::kCUDA, at::kFloat, false), 6);
  if (cpu::isa() != cpu::Isa::kNone) {
    EXPECT_LT(attention_memory(c10::kCPU, at::kFloat, false), 3);
  }
}

}  // namespace
}  // namespace quadriga
