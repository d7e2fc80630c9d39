// Each kernel against its plain twin. CTest runs this once for each instruction set.

#include <ATen/Context.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randint.h>

#include "quadriga/base/strings.h"
#include "quadriga/kernels/activation.h"
#include "quadriga/kernels/adamw.h"
#include "quadriga/kernels/attention.h"
#include "quadriga/kernels/crf.h"
#include "quadriga/kernels/embedding.h"
#include "quadriga/kernels/linear.h"
#include "quadriga/kernels/norm.h"
#include "tests/support/tensors.h"

namespace quadriga {
namespace {

using testing::is_close;
using testing::Twins;

class Kernel : public ::testing::Test {
 protected:
  void SetUp() override {
    if (cpu::isa() == cpu::Isa::kNone) GTEST_SKIP() << "this processor runs only the twins";
    at::manual_seed(1);
  }
};

Dropout dropout_for(int64_t tokens, double probability) {
  TokenKeys keys(7);
  keys.add_example(3, tokens);
  return {keys.tensor(), 99, probability};
}

// Around the sizes of a vector, a tile and a chunk of rows.
const std::vector<std::pair<int64_t, int64_t>> kShapes{
    {1, 1}, {3, 7}, {33, 16}, {70, 41}, {5, 768}};

TEST_F(Kernel, Linear) {
  for (const int64_t tokens : {1, 5, 6, 97, 401}) {
    for (const int64_t in : {1, 17, 64, 400}) {
      for (const int64_t out : {1, 13, 48, 65, 800}) {
        SCOPED_TRACE(cat(tokens, " x ", in, " x ", out));
        Twins twins;
        const at::Tensor x = twins.input({tokens, in});
        Parameter& weight = twins.parameter({out, in});
        Parameter* bias = (tokens + out) % 2 == 0 ? &twins.parameter({out}) : nullptr;
        twins.expect_equal([&] { return linear(x, weight, bias); },
                           [&] { return plain::linear(x, weight, bias); });
      }
    }
  }
}

TEST_F(Kernel, LinearGivesARowTheSameBitsInAnyPiece) {
  Twins twins;
  const at::Tensor x = at::randn({50, 900});
  Parameter& weight = twins.parameter({130, 900});
  EXPECT_TRUE(linear(x, weight).narrow(0, 21, 4).equal(linear(x.narrow(0, 21, 4), weight)));
}

TEST_F(Kernel, AFrozenWeightGetsNoGradient) {
  Parameter weight({{"w", {4, 3}}}, Parameter::Decay::kNo);
  weight.set_value(at::randn({4, 3}));
  const at::Tensor x = at::randn({2, 3}).requires_grad_(true);
  run_backward({linear(x, weight).sum()}, {});
  EXPECT_FALSE(weight.has_gradient());
  EXPECT_TRUE(is_close(x.grad(), weight.value().sum(0).expand({2, 3})));
}

TEST_F(Kernel, BiasActivation) {
  using enum Activation;
  for (const Activation kind : {kGelu, kGeluTanh, kRelu, kSilu}) {
    for (const auto& shape : kShapes) {
      for (const double scale : {1.0, 100.0}) {
        SCOPED_TRACE(cat("activation ", static_cast<int>(kind), ", width ", shape.second));
        Twins twins;
        const at::Tensor x = twins.input({shape.first, shape.second}, scale);
        Parameter& bias = twins.parameter({shape.second});
        twins.expect_equal([&] { return bias_activation(x, bias, kind); },
                           [&] { return plain::bias_activation(x, bias, kind); });
      }
    }
  }
}

TEST_F(Kernel, ResidualNorm) {
  for (const auto& [tokens, width] : kShapes) {
    for (int parts = 0; parts < 8 && width > 1; ++parts) {
      SCOPED_TRACE(cat(tokens, " x ", width, ", parts ", parts));
      Twins twins;
      const at::Tensor x = twins.input({tokens, width});
      Residual residual;
      if ((parts & 1) != 0) residual.bias = &twins.parameter({width});
      if ((parts & 2) != 0) residual.dropout = dropout_for(tokens, 0.3);
      if ((parts & 4) != 0) residual.skip = twins.input({tokens, width});
      Parameter& gain = twins.parameter({width});
      Parameter& shift = twins.parameter({width});
      twins.expect_equal([&] { return residual_norm(x, residual, gain, shift, 1e-5); },
                         [&] { return plain::residual_norm(x, residual, gain, shift, 1e-5); });
    }
  }
}

TEST_F(Kernel, DropoutHasItsTwinsBits) {
  for (const auto& [tokens, width] : kShapes) {
    Twins twins;
    const at::Tensor x = twins.input({tokens, width});
    const Dropout use = dropout_for(tokens, 0.1);
    twins.expect_equal([&] { return dropout(x, use); }, [&] { return plain::dropout(x, use); }, 0);
  }
}

TEST_F(Kernel, Attention) {
  for (const std::vector<int64_t>& lengths :
       {std::vector<int64_t>{1}, {3, 1, 17, 16, 40}, {133, 2, 420}}) {
    for (const int64_t head_size : {5, 64}) {
      for (const double probability : {0.0, 0.2}) {
        SCOPED_TRACE(cat(lengths.back(), " tokens, head of ", head_size, ", p ", probability));
        const Packing packing = Packing::of(lengths);
        const int64_t tokens = packing.slots.size(0);
        Twins twins;
        const at::Tensor qkv = twins.input({tokens, 9 * head_size}, 1.5);
        const Dropout use = dropout_for(tokens, probability);
        twins.expect_equal([&] { return self_attention(qkv, packing, 3, use); },
                           [&] { return plain::self_attention(qkv, packing, 3, use); });
      }
    }
  }
}

TEST_F(Kernel, Embedding) {
  Twins twins;
  Parameter& table = twins.parameter({6, 19});
  const at::Tensor ids = at::randint(5, {40}, at::kLong);
  twins.expect_equal([&] { return embedding(ids, table, 2); },
                     [&] { return plain::embedding(ids, table, 2); });
}

TEST_F(Kernel, Crf) {
  for (const std::vector<int64_t>& lengths :
       {std::vector<int64_t>{1}, {4, 1, 9, 2}, std::vector<int64_t>(70, 3)}) {
    for (const int64_t labels : {2, 13}) {
      const Packing words = Packing::of(lengths);
      Twins twins;
      const at::Tensor emissions = twins.input({words.slots.size(0), labels}, 3);
      const at::Tensor tags = at::randint(labels, {words.slots.size(0)}, at::kLong);
      const CrfScores scores{twins.parameter({labels}), twins.parameter({labels, labels}),
                             twins.parameter({labels})};
      twins.expect_equal([&] { return crf_loss(emissions, tags, words, scores); },
                         [&] { return plain::crf_loss(emissions, tags, words, scores); });
    }
  }
}

TEST_F(Kernel, AdamW) {
  const AdamWStep step{0.5, 0.1, 0.2, 0.9, 0.99, 1e-6, 3};
  for (const int64_t count : {1, 37, 70001}) {
    const at::Tensor gradient = at::randn({count});
    const at::Tensor fast = at::rand({3, count});  // weight, mean, square
    const at::Tensor twin = fast.clone();
    adamw_update({{fast[0]}, {gradient}, {fast[1]}, {fast[2]}}, step);
    plain::adamw_update({{twin[0]}, {gradient}, {twin[1]}, {twin[2]}}, step);
    for (int row = 0; row < 3; ++row) EXPECT_TRUE(is_close(fast[row], twin[row], 1e-6));
    EXPECT_TRUE(is_close(sum_of_squares({gradient}), plain::sum_of_squares({gradient}), 1e-6));
  }
}

}  // namespace
}  // namespace quadriga
