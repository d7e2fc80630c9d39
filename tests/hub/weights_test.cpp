#include "quadriga/hub/weights.h"

#include <ATen/ops/full.h>

#include <cmath>

#include "tests/support/named_tensors.h"
#include "tests/support/scratch.h"

namespace quadriga {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

at::Tensor filled(double value, int64_t size = 2) { return at::full({size}, value, at::kFloat); }

class WeightsTest : public ScratchTest {
 protected:
  Weights checkpoint(const NamedTensors& tensors) {
    save_safetensors(folder_ / "model.safetensors", tensors);
    return {TensorFiles::open_model(folder_), "bert"};
  }
};

TEST_F(WeightsTest, FindsOldAndUnprefixedNames) {
  Weights weights = checkpoint({{"bert.a.LayerNorm.gamma", filled(0)},
                                {"a.LayerNorm.beta", filled(1)},
                                {"b.weight", filled(2)},
                                {"bert.c.weight", filled(3)},
                                {"c.weight", filled(9)},
                                {"cls.LayerNorm.beta", filled(9)}});
  const NamedTensors model = {{"bert.a.LayerNorm.weight", filled(-1)},
                              {"bert.a.LayerNorm.bias", filled(-1)},
                              {"bert.b.weight", filled(-1)},
                              {"bert.c.weight", filled(-1)}};
  for (const auto& [name, tensor] : model) {
    weights.claim({{name, {2}}});
    weights.load(name, tensor);
  }
  for (int i = 0; i < 4; ++i) EXPECT_TRUE(model[i].second.equal(filled(i))) << model[i].first;
  EXPECT_THAT(weights.unused(), ElementsAre("c.weight", "cls.LayerNorm.beta"));
  EXPECT_THAT(weights.shape("bert.a.LayerNorm.bias"), testing::Optional(ElementsAre(2)));
  EXPECT_FALSE(weights.shape("head.b.weight"));
}

TEST_F(WeightsTest, ReportsEveryMisfitBeforeReading) {
  Weights weights =
      checkpoint({{"bert.a", filled(1)}, {"bert.b", filled(1, 3)}, {"module.bert.c", filled(1)}});
  const Weights::Shapes model = {{"bert.a", {2}}, {"bert.b", {2}}, {"bert.c", {2}}};
  EXPECT_THAT(user_error([&] { weights.claim(model); }),
              AllOf(HasSubstr("model.safetensors"), HasSubstr("bert.b is [3] and should be [2]"),
                    HasSubstr("Absent: bert.c"), HasSubstr("asked for: \"module.bert.c\"\n")));
}

TEST_F(WeightsTest, RefusesValuesThatAreNotFinite) {
  constexpr int64_t kSize = 100'003;
  for (const double bad : {NAN, INFINITY, -INFINITY}) {
    for (const int64_t position : {int64_t{0}, int64_t{77}, kSize / 2, kSize - 1}) {
      const at::Tensor values = filled(1, kSize);
      values[position].fill_(bad);
      const Weights weights = checkpoint({{"w", values}});
      EXPECT_THAT(user_error([&] { weights.load("w", filled(0, kSize)); }),
                  HasSubstr("\"w\" holds NaN or infinity"));
    }
  }
}

TEST_F(WeightsTest, AcceptsValuesWhoseSumOverflows) {
  EXPECT_NO_THROW(checkpoint({{"w", filled(3e38)}}).load("w", filled(0)));
}

TEST_F(WeightsTest, TheFingerprintFollowsTheValues) {
  const std::string first = checkpoint({{"w", filled(1)}}).fingerprint();
  EXPECT_NE(checkpoint({{"w", filled(2)}}).fingerprint(), first);
  EXPECT_EQ(checkpoint({{"w", filled(1)}}).fingerprint(), first);
}

}  // namespace
}  // namespace quadriga
