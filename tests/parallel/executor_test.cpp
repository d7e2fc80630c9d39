#include <ATen/ops/stack.h>

#include "quadriga/data/pieces.h"
#include "quadriga/device/sim.h"
#include "tests/support/tensors.h"
#include "tests/support/toy.h"

namespace quadriga {
namespace {

using enum Sharding;
using testing::on_workers;
using testing::Tensors;

constexpr uint32_t kStepKey = 5;

std::vector<Example> examples(const std::vector<int64_t>& ids) {
  std::vector<Example> step;
  step.reserve(ids.size());
  for (const int64_t id : ids) step.push_back(toy::example(id));
  return step;
}

struct Gradients {
  double loss = 0;
  double squared_norm = 0;
  Tensors of;
};

// The whole step as one graph. The executor only gives the weights their storage.
Gradients reference(const std::vector<Example>& step) {
  SoleWorker worker;
  toy::Placed toy(worker);
  toy.executor.prepare_training();
  Value state = toy.task.collate(step, kStepKey);
  for (const auto& block : toy.model.blocks) block->forward(state);
  const at::Tensor loss = state.at("loss").tensor("tokens") / total_tokens(step) +
                          state.at("loss").tensor("examples") / std::ssize(step);
  run_backward({loss}, {});
  for (Parameter* parameter : toy.model.parameters()) parameter->collect_autograd();
  Gradients result{loss.item<double>(), 0,
                   testing::collect(testing::gradients_of(toy.model), worker)};
  for (const auto& [name, one] : result.of)
    result.squared_norm += one.square().sum().item<double>();
  return result;
}

std::vector<Value> pieces_of(const std::vector<Example>& step, int64_t tokens,
                             const toy::Placed& toy, const Communicator& workers) {
  std::vector<Value> pieces;
  const auto cut = cut_step(step, workers.size(), tokens);
  for (const Piece& piece : cut[workers.rank()]) {
    pieces.push_back(toy.executor.place(toy.task.collate(examples_of(piece, step), kStepKey)));
  }
  return pieces;
}

void expect_gradients(const Executor::Outcome& outcome, const Gradients& expected,
                      const Model& model, Communicator& workers) {
  const at::Tensor sums = at::stack({outcome.loss, outcome.squared_norm}).cpu();
  workers.start_sum(sums)();
  EXPECT_NEAR(sums[0].item<double>(), expected.loss, 1e-6 * expected.loss);
  EXPECT_NEAR(sums[1].item<double>(), expected.squared_norm, 1e-5 * expected.squared_norm);
  const Tensors found = testing::collect(testing::gradients_of(model), workers);
  if (!workers.is_first()) return;
  ASSERT_EQ(found.size(), expected.of.size());
  for (const auto& [name, gradient] : expected.of) {
    EXPECT_TRUE(testing::is_close(found.at(name), gradient)) << name;
  }
}

struct Split {
  int workers;
  int64_t piece_tokens;
  Layout layout;

  // A pipeline is on simulated devices, as is all else that `needs_device`.
  std::vector<PipelineStage> stages(int rank, bool needs_device = false) const {
    const bool is_pipeline = !layout.stages_of_blocks.empty();
    if (!is_pipeline && !needs_device) return {{}};
    std::vector<PipelineStage> own;
    for (int stage = 0; stage < (is_pipeline ? 2 : 1); ++stage) {
      const DeviceInfo device = sim::describe(8).at(2 * rank + stage);
      sim::open(device);
      own.push_back({device.device});
    }
    return own;
  }
};

// The first and the last block share a weight.
const std::vector<size_t> kThereAndBack{0, 1, 0};

class AnySplit : public ::testing::TestWithParam<Split> {};

TEST_P(AnySplit, GivesTheGradientOfTheWholeStep) {
  const Split& split = GetParam();
  // The second step leaves workers idle, and must forget the rare weight's gradient.
  const std::vector steps{examples({0, 1, toy::kRareExample, 3, 4}), examples({4})};
  const std::vector expected{reference(steps[0]), reference(steps[1])};
  ASSERT_TRUE(expected[0].of.contains("rare") && !expected[1].of.contains("rare"));
  ASSERT_FALSE(expected[0].of.contains("unused"));

  on_workers(split.workers, [&](Communicator& workers) {
    toy::Placed toy(workers, split.layout, split.stages(workers.rank()));
    toy.executor.prepare_training();
    for (size_t step = 0; step < steps.size(); ++step) {
      const std::vector<Value> pieces = pieces_of(steps[step], split.piece_tokens, toy, workers);
      expect_gradients(toy.executor.compute_gradients(pieces, toy.task.counts(steps[step])),
                       expected[step], toy.model, workers);
    }
  });
}

// Each allocation of the last worker's step fails in turn, those for collectives included.
TEST_P(AnySplit, AllGiveUpAStepInWhichOneLacksMemoryAndCanDoItAgain) {
  const Split& split = GetParam();
  const std::vector<Example> step = examples({0, 1, toy::kRareExample, 3, 4});
  const Gradients expected = reference(step);
  on_workers(split.workers, [&](Communicator& workers) {
    const std::vector<PipelineStage> stages = split.stages(workers.rank(), true);
    toy::Placed toy(workers, split.layout, stages);
    toy.executor.prepare_training();
    const std::vector<Value> pieces = pieces_of(step, split.piece_tokens, toy, workers);
    const c10::Device device = stages.back().device;
    const int64_t resting = sim::memory_use(device).now;
    const auto attempt = [&] {
      return toy.executor.compute_gradients(pieces, toy.task.counts(step));
    };
    int64_t failures = 0;
    for (bool failed = true; failed; failures += 1 + failures / 16) {
      if (workers.rank() + 1 == workers.size()) sim::set_fault(device, failures);
      try {
        attempt();
        failed = false;
      } catch (const PieceTooLarge& error) {
        EXPECT_NE(std::string(error.what()).find("out of memory"), std::string::npos);
      }
      sim::set_fault(device, -1);
      EXPECT_EQ(sim::memory_use(device).now, resting);
      expect_gradients(attempt(), expected, toy.model, workers);
    }
    EXPECT_GT(failures, 20);
  });
}

// Worker k takes k pieces, so the first has none, and the last runs out of memory once.
TEST_P(AnySplit, WorkersMayInferUnequallyOften) {
  const Split& split = GetParam();
  const std::vector<Example> piece = examples({1, toy::kRareExample});
  const auto loss_of = [&](toy::Placed& toy) {
    return toy.task.infer(piece, toy.executor).loss.at("tokens").as<at::Tensor>();
  };
  SoleWorker alone;
  toy::Placed whole(alone);
  const at::Tensor expected = loss_of(whole);
  on_workers(split.workers, [&](Communicator& workers) {
    const std::vector<PipelineStage> stages = split.stages(workers.rank(), true);
    toy::Placed toy(workers, split.layout, stages);
    if (workers.rank() + 1 == workers.size()) {
      sim::set_fault(stages.front().device, 5);
      EXPECT_THROW(loss_of(toy), c10::OutOfMemoryError);
    }
    for (int i = 0; i < workers.rank(); ++i) EXPECT_TRUE(testing::is_close(loss_of(toy), expected));
    toy.executor.wait_for_other_workers();
    workers.wait_for_all();
  });
}

INSTANTIATE_TEST_SUITE_P(Layouts, AnySplit,
                         ::testing::Values(Split{1, 1000}, Split{1, 1, {.recomputes = true}},
                                           Split{2, 1000}, Split{4, 20}, Split{3, 20, {kOptimiser}},
                                           Split{2, 20, {kGradients}}, Split{3, 20, {kWeights}},
                                           Split{2, 1, {.sharding = kWeights, .recomputes = true}},
                                           Split{1, 1, {kNothing, kThereAndBack, 2}},
                                           Split{2, 1, {kOptimiser, kThereAndBack, 2, true}}));

}  // namespace
}  // namespace quadriga
