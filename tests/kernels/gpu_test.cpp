// Each GPU kernel against the CPU's, which twins_test.cpp holds to the sample. Without a GPU the
// same source runs in emulation: bf16 as on tensor cores, and fp16 as on a card without them.

#include "tests/kernels/emulated/gpu.h"

#include <ATen/ops/rand.h>
#include <ATen/ops/tensor.h>
#include <gmock/gmock.h>

#include "quadriga/kernels/activation.h"
#include "quadriga/kernels/adamw.h"
#include "quadriga/kernels/cached_attention.h"
#include "quadriga/kernels/crf.h"
#include "quadriga/kernels/cross_entropy.h"
#include "quadriga/kernels/gpu_trial.h"
#include "quadriga/kernels/linear.h"
#include "quadriga/kernels/norm.h"
#include "quadriga/kernels/rotary.h"
#include "tests/support/tensors.h"

namespace quadriga {
namespace {

using testing::is_close;
using Lengths = std::vector<int64_t>;
using Operation = Sample::Operation;

class GpuKernel : public ::testing::TestWithParam<at::ScalarType> {
 protected:
  void SetUp() override {
    if (GetParam() == at::kBFloat16 && !gpu.has_bf16()) GTEST_SKIP() << "the card has no bf16";
  }

  double tolerance() const {
    if (GetParam() == at::kFloat) return 1e-5;
    return GetParam() == at::kHalf ? 1.5e-3 : 1e-2;
  }

  void compare(const std::function<Operation(Sample&)>& prepare) const {
    EXPECT_LE(Sample::error(gpu.device, GetParam(), prepare), tolerance());
  }

  // Emulation builds each form of a kernel with the C++ compiler, so it gets only the first `few`.
  template <class Case>
  std::vector<Case> cases(size_t few, std::vector<Case> all) const {
    if (!gpu.device.is_cuda()) all.erase(all.begin() + few, all.end());
    return all;
  }

  const DeviceInfo gpu = testing::gpu_or_emulation(GetParam() == at::kHalf ? 75 : 90);
};

INSTANTIATE_TEST_SUITE_P(Each, GpuKernel, ::testing::Values(at::kFloat, at::kHalf, at::kBFloat16),
                         [](const auto& one) { return std::string(c10::toString(one.param)); });

TEST_P(GpuKernel, Linear) {
  using Shape = std::array<int64_t, 3>;
  for (const Shape& shape :
       cases<Shape>(1, {{37, 24, 40}, {1, 1, 1}, {5, 17, 1}, {1, 8, 13}, {4500, 768, 2304}})) {
    for (const bool biased : {false, true}) {
      SCOPED_TRACE(cat(shape[0], " x ", shape[1], " x ", shape[2], ", bias ", biased));
      compare([&](Sample& sample) -> Operation {
        const at::Tensor x = sample.wide_input({shape[0], shape[1]});
        Parameter& weight = sample.parameter({shape[2], shape[1]});
        Parameter* bias = biased ? &sample.parameter({shape[2]}) : nullptr;
        return [=, &weight] { return linear(x, weight, bias); };
      });
    }
  }
}

TEST_P(GpuKernel, LowRank) {
  for (const int64_t rank : cases<int64_t>(1, {8, 1})) {
    compare([&](Sample& sample) -> Operation {
      const at::Tensor y = sample.input({37, 50});
      const at::Tensor low = sample.input({37, rank});
      Parameter& up = sample.parameter({21, rank});
      return [=, &up] { return add_low_rank(y.clone(), 13, low, up); };
    });
  }
}

TEST_P(GpuKernel, Activation) {
  using enum Activation;
  struct Case {
    Activation kind;
    bool gated;
    int64_t tokens, width;
    double scale;
  };
  for (const Case& one : cases<Case>(2, {{kGelu, false, 9, 1104, 1},
                                         {kSilu, true, 6, 7, 30},
                                         {kGeluTanh, false, 5000, 768, 3},
                                         {kRelu, true, 70, 42, 1}})) {
    for (const bool whole : {false, true}) {
      SCOPED_TRACE(cat("width ", one.width, ", with bias and dropout ", whole));
      compare([&](Sample& sample) -> Operation {
        const int64_t inputs = one.width * (one.gated ? 2 : 1);
        const at::Tensor x = sample.input({one.tokens, inputs}, one.scale);
        const Activate how{one.kind, one.gated, whole ? &sample.parameter({inputs}) : nullptr,
                           sample.dropout(x.size(0), whole * 0.3)};
        return [=] { return activate(x, how); };
      });
    }
  }
}

TEST_P(GpuKernel, ResidualNorm) {
  using Shape = std::pair<int64_t, int64_t>;
  for (const Shape& shape : cases<Shape>(1, {{9, 2200}, {70, 41}, {5000, 768}, {3, 8192}})) {
    for (const int parts : {0, 3, 4, 7, 8, 15, 16, 24}) {
      SCOPED_TRACE(cat(shape.first, " x ", shape.second, ", parts ", parts));
      const bool is_first = parts >= 16;  // an fp32 stream, whose norm only products read
      for (const bool normalises : {false, true}) {
        compare([&](Sample& sample) -> Operation {
          const auto [tokens, width] = shape;
          const at::Tensor x =
              is_first ? sample.wide_input({tokens, width}) : sample.input({tokens, width});
          Residual residual;
          if ((parts & 1) != 0) residual.bias = &sample.parameter({width});
          if ((parts & 2) != 0) residual.dropout = sample.dropout(x.size(0), 0.3);
          if ((parts & 4) != 0) residual.skip = sample.wide_input({tokens, width});
          if (!normalises) return [=] { return residual_sum(x, residual); };
          const Normalise norm{sample.parameter({width}),
                               (parts & 8) != 0 ? &sample.parameter({width}) : nullptr, 1e-5};
          return [=] {
            return residual_norm(x, residual, norm,
                                 is_first ? norm.gain.operand_type() : at::kFloat);
          };
        });
      }
    }
  }
}

TEST_P(GpuKernel, DropoutHasTheBitsOfTheCpu) {
  for (const int64_t width : {40, 7}) {
    const at::Tensor x = at::rand({33, width}).add(1);
    const at::Tensor moved = x.to(gpu.device, GetParam());
    ASSERT_TRUE(gpu::has_kernels_for(moved));
    EXPECT_TRUE(dropout(moved, Sample(moved.options()).dropout(33, 0.3))
                    .cpu()
                    .eq(0)
                    .equal(dropout(x, Sample().dropout(33, 0.3)).eq(0)));
  }
}

// Plain, grouped and causal, and with a window.
const std::vector<AttentionForm> kForms{{2, 2, 24, 0.2},           {2, 1, 24, 0.3, true},
                                        {1, 1, 24, 0.2, true, 20}, {3, 3, 64, 0.125},
                                        {4, 2, 128, 0.1, true},    {2, 2, 80, 0.1, true, 70},
                                        {2, 2, 32, 0.2},           {2, 1, 256, 0.06, true}};

TEST_P(GpuKernel, Attention) {
  for (const Lengths& lengths :
       cases<Lengths>(1, {{70, 1, 17}, {1}, {133, 2, 290, 64}, {700, 3}})) {
    for (const AttentionForm& form : cases(3, kForms)) {
      for (const int parts : {0, 3, 4, 5}) {
        const bool cross = parts >= 4;
        if (cross && form.causal) continue;
        SCOPED_TRACE(cat(lengths[0], " tokens, head of ", form.head_size, ", causal ", form.causal,
                         ", window ", form.window, ", parts ", parts));
        vendor::allow_flash_attention(gpu.has_flash_attention());
        compare([&](Sample& sample) -> Operation {
          const int64_t tokens = Packing::of(lengths).slots.size(0);
          AttentionInput input{
              sample.input({tokens, form.width() + (cross ? 0 : 2 * form.key_width())})};
          input.packing = sample.packing(lengths);
          if ((parts & 2) != 0) {
            input.distance_bias = sample.wide_input({form.heads, 2 * input.packing.longest - 1});
          }
          if (cross) {
            input.source = sample.input({tokens, 2 * form.key_width()});
            input.source_packing = sample.packing({lengths.rbegin(), lengths.rend()});
          }
          const Dropout use = sample.dropout(input.queries.size(0), (parts & 1) * 0.2);
          return [=] { return attention(input, form, use); };
        });
      }
    }
  }
  vendor::allow_flash_attention(false);
}

TEST_P(GpuKernel, CachedAttention) {
  for (const AttentionForm& form : cases(3, kForms)) {
    for (const bool biased : {false, true}) {
      compare([&](Sample& sample) -> Operation {
        const at::Tensor queries = sample.input({4, form.width() + 8}).detach();
        const at::Tensor cache = sample.input({50, 2 * form.key_width()}).detach();
        const at::Tensor bias =
            biased ? sample.wide_input({form.heads, 61}).detach() : at::Tensor();
        const History history{sample.indices({4, 31}, 50),
                              at::tensor({31L, 1L, 8L, 21L}).to(cache.device())};
        return [=] { return cached_attention(queries, cache, history, form, bias); };
      });
    }
  }
}

TEST_P(GpuKernel, Rotary) {
  for (const int64_t size : cases<int64_t>(1, {24, 2, 22, 64})) {
    compare([&](Sample& sample) -> Operation {
      const at::Tensor x = sample.input({35, 5 * size});
      const at::Tensor waves = sample.wide_input({35, size}).detach();
      return [=] { return rotate(x, waves, 3); };
    });
  }
}

// With 300 tokens, in two chunks.
TEST_P(GpuKernel, ProjectedCrossEntropy) {
  using Shape = std::pair<int64_t, int64_t>;
  for (const Shape& shape : cases<Shape>(2, {{5, 4501}, {300, 37}, {1, 5}, {600, 50257}})) {
    for (const double smoothing : {0.0, 0.1}) {
      SCOPED_TRACE(cat(shape.first, " x ", shape.second, ", smoothing ", smoothing));
      compare([&](Sample& sample) -> Operation {
        const auto [tokens, vocabulary] = shape;
        const at::Tensor hidden = sample.wide_input({tokens, 24}, 0.25);
        const at::Tensor targets = sample.indices({tokens}, vocabulary);
        const at::Tensor bias = sample.wide_input({vocabulary}).detach();
        const VocabularyLoss loss{sample.parameter({vocabulary, 24}),
                                  smoothing > 0 ? bias : at::Tensor(), smoothing, 1};
        return [=] {
          const TokenLosses found = projected_cross_entropy(hidden, targets, loss, 64);
          return found.log_probabilities.add(found.sum.div(targets.size(0)));
        };
      });
    }
  }
}

// Its scores are fp32 at any precision.
TEST_P(GpuKernel, Crf) {
  for (const int64_t labels : {2, 45}) {
    compare([&](Sample& sample) -> Operation {
      const at::Tensor emissions = sample.wide_input({16, labels}, 3);
      const at::Tensor tags = sample.indices({16}, labels);
      const Packing words = sample.packing({4, 1, 9, 2});
      const CrfScores scores{sample.parameter({labels}), sample.parameter({labels, labels}),
                             sample.parameter({labels})};
      return [=] { return crf_loss(emissions, tags, words, scores); };
    });
  }
}

TEST_P(GpuKernel, PassesTheTrialBeforeARun) {
  EXPECT_EQ(gpu::try_kernels(gpu.device, GetParam()), "");
  EXPECT_TRUE(gpu::has_kernels_for(at::rand({1}).to(gpu.device)));
}

TEST(GpuKernelInFp32, OneThatFailsTheTrialLeavesAllToTheTwins) {
  if (testing::gpu_or_emulation(90).device.is_cuda()) GTEST_SKIP() << "faults are emulated";
  const auto expect_fallback = [](const char* entry, bool throws, const std::string& message) {
    const c10::Device device = testing::gpu_or_emulation(90).device;
    testing::fault = {entry, throws};
    EXPECT_THAT(gpu::try_kernels(device, at::kFloat), ::testing::HasSubstr(message));
    EXPECT_FALSE(gpu::has_kernels_for(at::rand({1}).to(device)));
    EXPECT_EQ(gpu::try_kernels(device, at::kFloat), "");
  };
  expect_fallback("quadriga_attention_keys", false, "kernel for attention is off by");
  expect_fallback("quadriga_add_chunks", false, "kernel for activations is off by");
  expect_fallback("quadriga_adamw", false, "kernel for AdamW is off by");
  expect_fallback("quadriga_norm_forward", true, "kernel for norms fails (cannot start)");
  testing::fault = {};
}

// More tensors than one launch takes, of which the last is several chunks long.
TEST(GpuKernelInFp32, AdamW) {
  const AdamWStep step{0.5, 0.1, 0.2, 0.9, 0.99, 1e-6, 3};
  Lengths sizes(job::AdamW::kMostTensors + 1, 12);
  sizes.push_back(2500);
  const at::Tensor twin = at::rand({4, 12 * std::ssize(sizes) + 2488});
  const at::Tensor moved = twin.to(testing::gpu_or_emulation(90).device);
  const auto lists = [&](const at::Tensor& all) {
    const auto row = [&](int number) { return all[number].split_with_sizes(sizes); };
    return AdamWTensors{row(0), row(1), row(2), row(3)};
  };
  adamw_update(lists(moved), step);
  plain::adamw_update(lists(twin), step);
  for (const int row : {0, 2, 3}) EXPECT_TRUE(is_close(moved[row].cpu(), twin[row], 1e-6)) << row;
}

}  // namespace
}  // namespace quadriga
