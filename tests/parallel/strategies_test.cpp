#include <ATen/ops/zeros.h>
#include <gtest/gtest.h>

#include <mutex>

#include "quadriga/base/strings.h"
#include "quadriga/data/pieces.h"
#include "quadriga/device/sim.h"
#include "quadriga/optim/rules.h"
#include "quadriga/parallel/stages.h"
#include "tests/support/families.h"
#include "tests/support/placed.h"
#include "tests/support/scratch.h"
#include "tests/support/tensors.h"

namespace quadriga {
namespace {

using enum Sharding;
using testing::Tensors;

enum class Tuning : uint8_t { kAll, kFrozenParts, kLora };

void tune(const Model& model, Tuning tuning) {
  const auto set_roles = [&](size_t blocks, Parameter::Role role) {
    for (size_t block = 0; block < blocks; ++block) {
      for (const auto& parameter : model.blocks[block]->parameters()) parameter->set_role(role);
    }
  };
  const bool has_both = model.has_decoder && model.encoder_blocks > 0;
  if (tuning == Tuning::kFrozenParts)
    set_roles(has_both ? model.encoder_blocks : 2, Parameter::Role::kFrozen);
  if (tuning != Tuning::kLora) return;
  set_roles(model.blocks.size() - (model.has_decoder ? 0 : 1), Parameter::Role::kBase);
  for (size_t block = 0; block + 1 < model.blocks.size(); ++block) {
    const std::vector<Linear*>& linears = model.blocks[block]->linears();
    if (!linears.empty()) linears[0]->adapt(linears[0]->modules().back().name, {2, 2, 0.1});
  }
}

struct Spread {
  int workers = 1;
  int stages = 1;
  Layout layout;
  int64_t piece_tokens = 1000;
};

// Each strategy on each number of devices. Recomputation and offload take turns among them.
std::vector<Spread> all_spreads(size_t turn) {
  std::vector<Spread> all{{1, 1}, {2, 2}, {2, 2, {kOptimiser}}};
  for (int devices = 2; devices <= 4; ++devices) {
    for (const Sharding sharding : {kNothing, kOptimiser, kGradients, kWeights}) {
      all.push_back({devices, 1, {sharding}});
    }
    all.push_back({1, devices});
  }
  for (Spread& spread : all) {
    spread.layout.in_flight = spread.stages;
    spread.layout.recomputes = ++turn % 2 == 0;
    spread.layout.offloads = turn % 3 == 0;
    spread.piece_tokens = spread.stages > 1 ? 9 : 12;
  }
  return all;
}

struct Outcome {
  Tensors gradients;  // before clipping
  Tensors updates;    // with it
};

// Of a tensor that all hold whole, it takes the last worker's.
void add_up(const Portions& portions, double factor, const Communicator& workers, Tensors& sums) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  for (const auto& [tensor, held] : portions) {
    if (!held.is_shard && workers.rank() + 1 < workers.size()) continue;
    const at::Tensor& sum =
        sums.try_emplace(tensor.name, at::zeros({tensor.elements()})).first->second;
    sum.narrow(0, held.first, held.elements.numel()).add_(held.elements.cpu(), factor);
  }
}

// With this epsilon AdamW's update is in proportion to the clipped gradient, and does not hide it.
Outcome take_step(const Architecture& architecture, Tuning tuning, const Spread& spread,
                  bool adafactor) {
  const OptimiserOptions options{
      .adafactor = adafactor, .adam_epsilon = 0.1, .max_grad_norm = 1e-3};
  const std::vector<Example> step{{0, 7}, {1, 2}, {2, 5}, {3, 1}, {4, 8}};
  Outcome outcome;
  testing::on_workers(spread.workers, [&](Communicator& workers) {
    const Model model = testing::model_of(architecture);
    tune(model, tuning);
    Layout layout = spread.layout;
    if (layout.stages_of_blocks.empty())
      layout.stages_of_blocks = cut_into_stages(model, std::vector<StageRoom>(spread.stages),
                                                [](const Parameter&) { return 0; });
    std::vector<PipelineStage> stages;
    for (int stage = 0; stage < spread.stages; ++stage) {
      const DeviceInfo device = sim::describe(4).at(workers.rank() * spread.stages + stage);
      sim::open(device);
      stages.push_back({device.device});
    }
    BlockExecutor executor(model, layout, stages, workers);
    testing::fill_at_random(executor, 0.3);
    executor.prepare_training();
    const auto optimiser =
        make_optimiser(model.parameters(), options,
                       layout.offloads ? std::optional<c10::Device>(c10::kCPU) : std::nullopt);

    std::vector<Value> pieces;
    const auto cut = cut_step(step, workers.size(), spread.piece_tokens);
    for (const Piece& piece : cut[workers.rank()]) {
      pieces.push_back(
          executor.place(testing::collate_for(architecture, examples_of(piece, step), 3)));
    }
    const at::Tensor squares =
        executor.compute_gradients(pieces, {{kTokensTerm, 23}, {tagging::kLossTerm, 5}})
            .squared_norm;
    workers.start_sum(squares)();
    const Optimiser::Step update{adafactor ? 0.3 : 3000, std::sqrt(squares.item<double>())};
    EXPECT_GT(update.gradient_norm, options.max_grad_norm);

    add_up(testing::gradients_of(model), 1, workers, outcome.gradients);
    add_up(executor.weights(Executor::Which::kAll), -1, workers, outcome.updates);
    executor.update([&](const auto& some) { optimiser->update(some, update); },
                    optimiser->needs_whole_tensors());
    add_up(executor.weights(Executor::Which::kAll), 1, workers, outcome.updates);
    workers.wait_for_all();
  });
  return outcome;
}

void expect_close(const Tensors& found, const Tensors& expected) {
  double norm = 0;
  for (const auto& [name, tensor] : expected) norm = std::hypot(norm, tensor.norm().item<double>());
  ASSERT_GT(norm, 0);
  ASSERT_EQ(found.size(), expected.size());
  for (const auto& [name, tensor] : expected) {
    EXPECT_TRUE(testing::is_close(found.at(name), tensor, 1e-5, 0.01 * norm)) << name;
  }
}

class Strategies : public ScratchTest,
                   public ::testing::WithParamInterface<std::tuple<std::string, Tuning>> {};

TEST_P(Strategies, GiveTheGradientsAndTheUpdateOfOneDevice) {
  const auto& [family, tuning] = GetParam();
  const Architecture architecture = testing::tiny_architecture(family, folder_);
  // Adafactor scales up any gradient, even one that is rounding alone. T5 has no such bias.
  const bool adafactor = family == "mt5";
  const Outcome expected = take_step(architecture, tuning, {}, adafactor);
  for (const Spread& spread : all_spreads(family.size() + static_cast<size_t>(tuning))) {
    SCOPED_TRACE(cat(spread.workers, " workers of ", spread.stages, " stages, ZeRO ",
                     static_cast<int>(spread.layout.sharding)));
    const Outcome found = take_step(architecture, tuning, spread, adafactor);
    expect_close(found.gradients, expected.gradients);
    expect_close(found.updates, expected.updates);
  }
}

using Pipelines = ScratchTest;

// T5's state holds most: the target, the source, and biases by distance that need a gradient.
TEST_F(Pipelines, MayBeCutBetweenAnyTwoBlocks) {
  const Architecture architecture = testing::tiny_architecture("t5", folder_);
  const Outcome expected = take_step(architecture, Tuning::kAll, {}, false);
  const Model model = testing::model_of(architecture);
  for (size_t cut = 1; cut + 1 < model.blocks.size(); ++cut) {
    std::vector<size_t> stages(model.blocks.size(), 1);
    std::fill_n(stages.begin(), cut, 0);
    stages[model.encoder_blocks] = stages.back() = 0;  // they share the first block's table
    const Spread spread{1, 2, {kNothing, stages, 2, cut % 2 == 0}, 9};
    expect_close(take_step(architecture, Tuning::kAll, spread, false).gradients,
                 expected.gradients);
  }
}

INSTANTIATE_TEST_SUITE_P(Families, Strategies,
                         ::testing::Combine(::testing::ValuesIn(testing::kFamilies),
                                            ::testing::Values(Tuning::kAll, Tuning::kFrozenParts,
                                                              Tuning::kLora)));

}  // namespace
}  // namespace quadriga
