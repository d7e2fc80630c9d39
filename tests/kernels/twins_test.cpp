// Each kernel against its plain twin. CTest runs this once for each instruction set.

#include <ATen/Context.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/full.h>
#include <ATen/ops/pad.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/tensor.h>

#include "quadriga/base/strings.h"
#include "quadriga/kernels/activation.h"
#include "quadriga/kernels/adamw.h"
#include "quadriga/kernels/cached_attention.h"
#include "quadriga/kernels/crf.h"
#include "quadriga/kernels/cross_entropy.h"
#include "quadriga/kernels/embedding.h"
#include "quadriga/kernels/linear.h"
#include "quadriga/kernels/norm.h"
#include "quadriga/kernels/rotary.h"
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
  return Sample().dropout(tokens, probability);
}

// Around the sizes of a vector, a tile and a chunk of rows.
const std::vector<std::pair<int64_t, int64_t>> kShapes{
    {1, 1}, {3, 7}, {33, 16}, {70, 41}, {5, 768}};

// The last layer works only on the rows that the head reads, and a piece may have none.
TEST_F(Kernel, NoRowsGiveNoGradient) {
  Twins twins;
  const at::Tensor x = twins.input({0, 8});
  const Dropout use = dropout_for(0, 0.1);
  Parameter& weight = twins.parameter({8, 8});
  Parameter& bias = twins.parameter({8});
  const Twins::Results results = twins.results([&] {
    at::Tensor y = add_low_rank(linear(dropout(x, use), weight, &bias), 0, x, weight);
    y = residual_sum(activate(y, {.bias = &bias, .dropout = use}), {&bias, use, x});
    y = residual_norm(y, {&bias, use, x}, {bias, &bias, 1e-5});
    return projected_cross_entropy(y, twins.indices({0}, 8), {weight}, 1).sum;
  });
  for (const at::Tensor& result : results) EXPECT_EQ(result.norm().item<double>(), 0);
}

TEST_F(Kernel, Linear) {
  for (const int64_t tokens : {0, 1, 5, 6, 97, 401}) {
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
  const at::Tensor x = at::randn({500, 900});
  Parameter& weight = twins.parameter({130, 900});
  Parameter* bias = &twins.parameter({130});
  EXPECT_TRUE(
      linear(x, weight, bias).narrow(0, 21, 4).equal(linear(x.narrow(0, 21, 4), weight, bias)));
}

TEST_F(Kernel, AFrozenWeightGetsNoGradient) {
  Parameter weight({{"w", {4, 3}}}, Parameter::Decay::kNo);
  weight.set_value(at::randn({4, 3}));
  const at::Tensor x = at::randn({2, 3}).requires_grad_(true);
  run_backward({linear(x, weight).sum()}, {});
  EXPECT_FALSE(weight.has_gradient());
  EXPECT_TRUE(is_close(x.grad(), weight.value().sum(0).expand({2, 3})));
}

TEST_F(Kernel, LowRank) {
  for (const int64_t rank : {1, 8}) {
    Twins twins;
    const at::Tensor y = twins.input({37, 50});
    const at::Tensor low = twins.input({37, rank});
    Parameter& up = twins.parameter({21, rank});
    twins.expect_equal([&] { return add_low_rank(y.clone(), 13, low, up); },
                       [&] { return y.add(at::pad(low.mm(up.value().t()), {13, 16})); });
  }
}

TEST_F(Kernel, Activation) {
  using enum Activation;
  for (const Activation kind : {kGelu, kGeluTanh, kRelu, kSilu}) {
    for (const auto& [tokens, width] : kShapes) {
      for (int parts = 0; parts < 16; ++parts) {
        SCOPED_TRACE(
            cat("activation ", static_cast<int>(kind), ", width ", width, ", parts ", parts));
        Twins twins;
        Activate how{kind, (parts & 1) != 0};
        const int64_t inputs = how.gated ? 2 * width : width;
        const at::Tensor x = twins.input({tokens, inputs}, (parts & 2) != 0 ? 100 : 1);
        if ((parts & 4) != 0) how.bias = &twins.parameter({inputs});
        if ((parts & 8) != 0) how.dropout = dropout_for(tokens, 0.3);
        twins.expect_equal([&] { return activate(x, how); },
                           [&] { return plain::activate(x, how); });
      }
    }
  }
}

TEST_F(Kernel, ResidualNorm) {
  for (const auto& [tokens, width] : kShapes) {
    for (int parts = 0; parts < 16 && width > 1; ++parts) {
      SCOPED_TRACE(cat(tokens, " x ", width, ", parts ", parts));
      Twins twins;
      const at::Tensor x = twins.input({tokens, width});
      Residual residual;
      if ((parts & 1) != 0) residual.bias = &twins.parameter({width});
      if ((parts & 2) != 0) residual.dropout = dropout_for(tokens, 0.3);
      if ((parts & 4) != 0) residual.skip = twins.input({tokens, width});
      twins.expect_equal([&] { return residual_sum(x, residual); },
                         [&] { return plain::residual_sum(x, residual); });
      const Normalise norm{twins.parameter({width}),
                           (parts & 8) != 0 ? &twins.parameter({width}) : nullptr, 1e-5};
      twins.expect_equal([&] { return residual_norm(x, residual, norm); },
                         [&] { return plain::residual_norm(x, residual, norm); });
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

// Plain, grouped and causal, and with a window.
const std::vector<AttentionForm> kForms{
    {3, 3, 64, 0.125}, {4, 2, 5, 0.4, true}, {2, 1, 8, 1, true, 7}};

TEST_F(Kernel, Attention) {
  for (const std::vector<int64_t>& lengths :
       {std::vector<int64_t>{1}, {3, 1, 17, 16, 40}, {133, 2, 290}}) {
    for (const AttentionForm& form : kForms) {
      for (const int parts : {0, 1, 2, 3, 4, 5}) {
        const bool cross = parts >= 4;
        if (cross && form.causal) continue;
        SCOPED_TRACE(cat(lengths.back(), " tokens, head of ", form.head_size, ", parts ", parts));
        Twins twins;
        AttentionInput input{.packing = Packing::of(lengths)};
        const int64_t tokens = input.packing.slots.size(0);
        input.queries =
            twins.input({tokens, form.width() + (cross ? 0 : 2 * form.key_width())}, 1.5);
        if ((parts & 2) != 0)
          input.distance_bias = twins.input({form.heads, 2 * input.packing.longest - 1});
        if (!cross && parts == 3)
          input.pair_bias = at::randn({form.heads, tokens, input.packing.longest});
        if (cross) {
          input.source_packing = Packing::of(std::vector(lengths.rbegin(), lengths.rend()));
          input.source = twins.input({tokens, 2 * form.key_width()});
        }
        const Dropout use = dropout_for(tokens, (parts & 1) * 0.2);
        twins.expect_equal([&] { return attention(input, form, use); },
                           [&] { return plain::attention(input, form, use); });
      }
    }
  }
}

TEST_F(Kernel, CachedAttention) {
  const History history{at::randint(50, {6, 21}, at::kLong),
                        at::tensor({21L, 1L, 8L, 7L, 20L, 9L})};
  for (const AttentionForm& form : kForms) {
    const at::Tensor queries = at::randn({6, form.width() + 3});
    const at::Tensor cache = at::randn({50, 2 * form.key_width()});
    for (const at::Tensor& bias : {at::Tensor(), at::randn({form.heads, 41})}) {
      EXPECT_TRUE(is_close(cached_attention(queries, cache, history, form, bias),
                           plain::cached_attention(queries, cache, history, form, bias)));
    }
  }
}

TEST(Twins, AttentionScoresMayExceedTheRangeOfFp16) {
  const at::Tensor qkv = at::full({2, 24}, 500, at::kHalf);
  const AttentionForm form{1, 1, 8, 1};
  const Packing packing = Packing::of(std::vector<int64_t>{2});
  const History history{at::tensor({0L, 1L, 0L, 1L}).view({2, 2}), at::tensor({1L, 2L})};
  EXPECT_TRUE(plain::attention({qkv, packing}, form, {}).equal(qkv.slice(1, 16)));
  EXPECT_TRUE(plain::cached_attention(qkv, qkv.slice(1, 8), history, form).equal(qkv.slice(1, 16)));
}

TEST_F(Kernel, Rotary) {
  for (const int64_t size : {2, 22, 64}) {
    Twins twins;
    const at::Tensor x = twins.input({35, 5 * size});
    const at::Tensor waves = at::randn({35, size});
    twins.expect_equal([&] { return rotate(x, waves, 3); },
                       [&] { return plain::rotate(x, waves, 3); });
  }
}

// In one chunk and in three, against the loss on all logits at once.
TEST_F(Kernel, ProjectedCrossEntropy) {
  for (const auto& [tokens, vocabulary] : {std::pair{1, 5}, {30, 2500}, {600, 37}}) {
    for (const double smoothing : {0.0, 0.1}) {
      Twins twins;
      const at::Tensor hidden = twins.input({tokens, 19}, 2);
      const at::Tensor targets = at::randint(vocabulary, {tokens}, at::kLong);
      const VocabularyLoss loss{twins.parameter({vocabulary, 19}), at::randn({vocabulary}),
                                smoothing, 1};
      const TokenLosses found = projected_cross_entropy(hidden, targets, loss, 0.25);
      run_backward({found.sum.mul(0.25)}, {});
      const at::Tensor dhidden = std::exchange(hidden.mutable_grad(), at::Tensor());

      const at::Tensor logits = hidden.mm(loss.weight.value().t()).add(loss.bias);
      const at::Tensor sum =
          at::cross_entropy_loss(logits, targets, {}, at::Reduction::Sum, -1, smoothing);
      run_backward({sum.mul(0.25)}, {});
      EXPECT_TRUE(is_close(found.sum, sum));
      EXPECT_TRUE(is_close(found.log_probabilities,
                           logits.log_softmax(1).gather(1, targets.unsqueeze(1)).squeeze(1)));
      EXPECT_TRUE(is_close(dhidden, hidden.grad()));
      EXPECT_TRUE(is_close(loss.weight.gradient(), loss.weight.value().grad()));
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
