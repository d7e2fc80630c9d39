// The executor for XLA, without torch_xla: simulated devices stand in, and run each operation at
// once. tests/xla has the real thing.

#include "quadriga/parallel/lazy_executor.h"

#include <ranges>

#include "quadriga/data/pieces.h"
#include "quadriga/device/lazy.h"
#include "quadriga/device/sim.h"
#include "quadriga/optim/rules.h"
#include "tests/support/families.h"
#include "tests/support/placed.h"
#include "tests/support/scratch.h"
#include "tests/support/tensors.h"

namespace quadriga {
namespace {

thread_local Communicator* own_workers = nullptr;

class StandIn final : public lazy::Runtime {
 public:
  std::vector<DeviceInfo> devices() override { return sim::describe(3); }
  void open(c10::Device device) override { sim::open(devices().at(device.index())); }
  MemoryUse memory_use(c10::Device device) override { return sim::memory_use(device); }
  void seed(c10::Device /*device*/, int64_t /*key*/) override {}
  void run(c10::Device /*device*/) override {}
  void wait(c10::Device /*device*/) override {}
  void sum(const std::vector<at::Tensor>& tensors,
           const std::vector<std::string>& /*uuids*/) override {
    for (const at::Tensor& tensor : tensors) own_workers->start_sum(tensor.view(-1))();
  }
  std::optional<Launched> launched() override { return std::nullopt; }
  std::string from_first(const std::string& text) override { return text; }
};

class Lazy : public ScratchTest, public ::testing::WithParamInterface<std::string> {
 public:
  Lazy() { lazy::provide(c10::kPrivateUse1, std::make_unique<StandIn>); }
  ~Lazy() override { lazy::provide(c10::kXLA, nullptr); }
};

// With this epsilon AdamW's update is in proportion to the clipped gradient, and does not hide it.
const OptimiserOptions kRule{.weight_decay = 1e-4, .adam_epsilon = 0.1, .max_grad_norm = 1e-3};
constexpr double kRate = 300;

struct Trained {
  std::vector<double> losses;
  testing::Tensors weights;
};

// Two steps, of which the second leaves a worker idle. A lazy executor takes each twice, and the
// first time its update is not to apply.
void take_steps(const Architecture& architecture, const Model& model, Executor& executor,
                Communicator& workers, bool is_lazy, Trained& result) {
  testing::fill_at_random(executor, 0.3);
  executor.prepare_training();
  const auto rule = make_optimiser(model.parameters(), kRule, std::nullopt);
  using Step = std::vector<Example>;
  for (const Step& step : {Step{{0, 7}, {1, 2}, {2, 5}, {3, 1}, {4, 8}}, Step{{5, 3}, {6, 9}}}) {
    std::vector<Value> pieces;
    for (const Piece& piece : cut_step(step, workers.size(), is_lazy ? 7 : 99)[workers.rank()]) {
      pieces.push_back(
          executor.place(testing::collate_for(architecture, examples_of(piece, step), 3)));
    }
    for (const bool applies : is_lazy ? std::vector{false, true} : std::vector{true}) {
      const Executor::Outcome outcome =
          executor.compute_gradients(pieces, {{kTokensTerm, 23}, {tagging::kLossTerm, 5}});
      const at::Tensor norm = outcome.squared_norm.mul(workers.size()).sqrt();
      executor.update(
          [&](const auto& all) {
            if (!is_lazy) return rule->update(all, {kRate, norm.item<double>()});
            rule->update_unread(all, kRate, norm, norm.gt(applies ? 0 : 1e30));
          },
          false);
      executor.start_work();
      if (!applies) rule->take_back_counts();
      if (applies && workers.is_first())
        result.losses.push_back(outcome.loss.item<double>() * workers.size());
    }
  }
  const testing::Tensors all = testing::collect(executor.weights(Executor::Which::kAll), workers);
  if (workers.is_first()) result.weights = all;
}

TEST_P(Lazy, FillerAndUnreadUpdatesChangeNothing) {
  const Architecture architecture = testing::tiny_architecture(GetParam(), folder_);
  Trained expected, found;
  SoleWorker alone;
  const Model plain = testing::model_of(architecture);
  BlockExecutor on_host(plain, {}, {{}}, alone);
  take_steps(architecture, plain, on_host, alone, false, expected);

  testing::on_workers(3, [&](Communicator& workers) {
    own_workers = &workers;
    const DeviceInfo device = lazy::runtime().devices().at(workers.rank());
    lazy::runtime().open(device.device);
    const Model model = testing::model_of(architecture);
    LazyExecutor executor(model, {}, at::kFloat, device, workers);
    take_steps(architecture, model, executor, workers, true, found);
    workers.wait_for_all();
  });
  ASSERT_EQ(found.losses.size(), 2);
  for (const auto& [one, other] : std::views::zip(found.losses, expected.losses)) {
    EXPECT_NEAR(one, other, 1e-5 * other);
  }
  for (const auto& [name, tensor] : expected.weights) {
    EXPECT_TRUE(testing::is_close(found.weights.at(name), tensor)) << name;
  }
}

INSTANTIATE_TEST_SUITE_P(Families, Lazy, ::testing::Values("bert", "t5", "mistral"));

}  // namespace
}  // namespace quadriga
