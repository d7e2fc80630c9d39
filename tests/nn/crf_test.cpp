// The CRF's loss, its gradients and its decoding, against a list of all paths.

#include "quadriga/kernels/crf.h"

#include <ATen/Context.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <cmath>

#include "quadriga/nn/viterbi.h"
#include "tests/support/tensors.h"

namespace quadriga {
namespace {

using Path = std::vector<int64_t>;
constexpr int64_t kLabels = 3;

std::vector<Path> all_paths(int64_t words) {
  if (words == 0) return {{}};
  std::vector<Path> paths;
  for (const Path& shorter : all_paths(words - 1)) {
    for (int64_t label = 0; label < kLabels; ++label) paths.emplace_back(shorter).push_back(label);
  }
  return paths;
}

at::Tensor score(const Path& path, const at::Tensor& emissions, const ChainScores& chain) {
  at::Tensor total = chain.start[path.front()].to(at::kDouble) + chain.end[path.back()];
  for (int64_t word = 0; word < std::ssize(path); ++word) {
    total = total + emissions[word][path[word]];
    if (word > 0) total = total + chain.transitions[path[word - 1]][path[word]];
  }
  return total;
}

at::Tensor all_scores(const at::Tensor& emissions, const ChainScores& chain) {
  std::vector<at::Tensor> scores;
  for (const Path& path : all_paths(emissions.size(0))) {
    scores.push_back(score(path, emissions, chain));
  }
  return at::stack(scores);
}

TEST(Crf, LossAndGradientsEqualEnumeration) {
  at::manual_seed(2);
  const std::vector<Path> gold{{2, 0, 1, 1, 0}, {1}, {0, 2}};
  const at::Tensor tags = at::tensor(Path{2, 0, 1, 1, 0, 1, 0, 2});
  for (const double scale : {1.0, 200.0}) {
    testing::Twins twins;
    const at::Tensor emissions = twins.input({8, kLabels}, scale);
    const CrfScores scores{twins.parameter({kLabels}), twins.parameter({kLabels, kLabels}),
                           twins.parameter({kLabels})};
    const ChainScores chain{scores.start.value(), scores.transitions.value(), scores.end.value()};
    const auto enumerated = [&] {
      std::vector<at::Tensor> losses;
      for (const at::Tensor& sentence : emissions.split_with_sizes({5, 1, 2})) {
        losses.push_back(all_scores(sentence, chain).logsumexp(0) -
                         score(gold[losses.size()], sentence, chain));
      }
      return at::stack(losses).to(at::kFloat);
    };
    twins.expect_equal(
        [&] { return crf_loss(emissions, tags, Packing::of(Path{5, 1, 2}), scores); }, enumerated);
  }
}

TEST(Viterbi, FindsTheBestOfAllLegalPaths) {
  at::manual_seed(3);
  const auto with_bans = [](const std::vector<int64_t>& shape) {
    return at::randn(shape).masked_fill(at::rand(shape) < 0.25, -INFINITY);
  };
  int compared = 0;
  for (int64_t trial = 0; trial < 40; ++trial) {
    const at::Tensor emissions = at::randn({1 + trial % 5, kLabels});
    const ChainScores chain{with_bans({kLabels}), with_bans({kLabels, kLabels}),
                            with_bans({kLabels})};
    const at::Tensor scores = all_scores(emissions, chain);
    const Path found = best_path(emissions, chain);
    ASSERT_EQ(std::ssize(found), emissions.size(0));
    if (std::isinf(scores.max().item<double>())) continue;
    EXPECT_EQ(found, all_paths(emissions.size(0))[scores.argmax().item<int64_t>()]);
    ++compared;
  }
  EXPECT_GT(compared, 25);
}

}  // namespace
}  // namespace quadriga
