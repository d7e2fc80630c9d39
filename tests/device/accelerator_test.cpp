// On the first GPU if there is one, and otherwise on a simulated device.

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/tensor.h>
#include <gmock/gmock.h>

#include "quadriga/device/cuda.h"
#include "quadriga/device/devices.h"
#include "quadriga/device/sim.h"
#include "quadriga/kernels/adamw.h"
#include "quadriga/nn/transformer.h"
#include "quadriga/optim/adamw.h"
#include "quadriga/tasks/tagging/head.h"
#include "tests/support/placed.h"
#include "tests/support/tensors.h"

namespace quadriga {
namespace {

using ::testing::HasSubstr;
using testing::is_close;
using ::testing::ThrowsMessage;

DeviceInfo accelerator() {
  const std::vector<DeviceInfo> found = find_accelerators();
  DeviceInfo device = found.empty() ? sim::describe(1).at(0) : found.front();
  open_device(device);
  return device;
}

Dropout dropout_for(int64_t tokens, double probability, c10::Device device) {
  TokenKeys keys(7);
  keys.add_example(3, tokens);
  return {keys.tensor().to(device), 99, probability};
}

TEST(Accelerator, DropoutHasTheBitsOfTheCpu) {
  const c10::Device device = accelerator().device;
  const at::Tensor x = at::ones({33, 70});
  EXPECT_TRUE(dropout(x.to(device), dropout_for(33, 0.3, device))
                  .cpu()
                  .equal(dropout(x, dropout_for(33, 0.3, c10::kCPU))));
}

TEST(Accelerator, FusedAdamWIsTheTwin) {
  const AdamWStep step{0.5, 0.1, 0.2, 0.9, 0.99, 1e-6, 3};
  const at::Tensor twin = at::rand({4, 2, 1024});  // weight, gradient, mean and square of two
  const at::Tensor fused = twin.to(accelerator().device);
  const auto lists = [](const at::Tensor& all) {
    return AdamWTensors{all[0].unbind(), all[1].unbind(), all[2].unbind(), all[3].unbind()};
  };
  EXPECT_TRUE(is_close(sum_of_squares(fused[1].unbind()).cpu(), sum_of_squares({twin[1]})));
  adamw_update(lists(fused), step);
  plain::adamw_update(lists(twin), step);
  for (const int row : {0, 2, 3}) EXPECT_TRUE(is_close(fused[row].cpu(), twin[row])) << row;
}

// A tagger with a CRF, and a piece of two sentences for it.
struct Tagger {
  Model model;
  Value piece;

  Tagger() {
    const StackSpec encoder{
        .width = 32,
        .inner_width = 24,
        .layers = 2,
        .positions = {.name = "p", .longest = 8},
        .attention = {2, 2, 16, 0.25},
        .norm = {.epsilon = 1e-5},
        .dropout = {.embeddings = 0.1, .feed_forward = 0.1},
        .names = {"e", "", "n0", "l", {{"q", "k", "v"}, "o", "n1"}, {}, {"up"}, "down", "n2"}};
    const Architecture spec{
        .vocabulary = 9, .words = "w", .encoder = encoder, .tagger_dropout = 0.1};
    model = make_transformer(spec);
    model.blocks.push_back(std::make_unique<tagging::Head>(spec, 3, true, 0));

    const auto numbers = [](const std::vector<int64_t>& list) { return at::tensor(list); };
    const Value sentences = Packing::of(std::vector<int64_t>{4, 2}).value();
    const at::Tensor rows = numbers({0, 1, 2, 3, 4, 5});
    TokenKeys keys(1);
    keys.add_example(0, 6);
    piece = Value::Map{{"ids", numbers({1, 5, 2, 8, 1, 0})},
                       {"sequences", sentences},
                       {"keys", keys.value()},
                       {"output_rows", rows},
                       {"gold", Value::Map{{"words", rows},
                                           {"tags", numbers({0, 1, 2, 0, 2, 1})},
                                           {"sentences", sentences}}}};
  }
};

// The loss, then every gradient in one row.
std::pair<at::Tensor, at::Tensor> step_on(c10::Device device, c10::ScalarType type) {
  const Tagger tagger;
  SoleWorker worker;
  BlockExecutor executor(tagger.model, {}, {{device, type}}, worker);
  testing::fill_at_random(executor, 0.3);
  executor.prepare_training();
  AdamW optimiser(tagger.model.parameters(), {});

  const int64_t waits = sim::host_waits();
  const bool on_gpu = device.is_cuda() && cuda::has_module();
  if (on_gpu) cuda::module().forbid_host_waits(true);
  const at::Tensor loss =
      executor.compute_gradients({executor.place(tagger.piece)}, {{tagging::kLossTerm, 2}}).loss;
  std::vector<at::Tensor> gradients;
  for (const Parameter* parameter : tagger.model.parameters()) {
    gradients.push_back(parameter->gradient().flatten());
  }
  const at::Tensor row = at::cat(gradients);
  optimiser.update(tagger.model.parameters(), {0.1, 1});
  if (on_gpu) cuda::module().forbid_host_waits(false);
  EXPECT_EQ(sim::host_waits(), waits) << "the host waited for the device inside a step";
  return {loss.cpu(), row.cpu()};
}

TEST(Accelerator, AStepIsThatOfTheCpuAndTheHostNeverWaits) {
  const DeviceInfo device = accelerator();
  const auto [loss, gradients] = step_on(c10::kCPU, c10::kFloat);
  for (const auto& [type, tolerance] :
       {std::pair{c10::kFloat, 1e-5}, {c10::kHalf, 1e-2}, {c10::kBFloat16, 5e-2}}) {
    if (type == c10::kBFloat16 && !device.has_bf16()) continue;
    const auto found = step_on(device.device, type);
    EXPECT_TRUE(is_close(found.first, loss, std::min(tolerance, 1e-2))) << type;
    EXPECT_TRUE(is_close(found.second, gradients, tolerance)) << type;
    EXPECT_EQ(static_cast<bool>(is_close(found.second, gradients, 1e-5)), type == c10::kFloat)
        << "not 16 bits";
  }
}

TEST(Cuda, NcclStartsAndSums) {
  const c10::Device device = accelerator().device;
  if (!device.is_cuda() || !cuda::has_module()) GTEST_SKIP() << "NCCL needs a GPU";
  const Store store = Store::serve({}, Store::Reach::kThisMachine, std::chrono::seconds(60));
  const at::Tensor ones = at::ones({5}, at::device(device));
  const auto workers = connect_workers(store, 0, 1);
  workers->join_gpus({device});
  workers->start_sum(ones)();
  workers->start_reduce_scatter(ones)();
  workers->start_all_gather(ones)();
  EXPECT_EQ(ones.sum().item<float>(), 5);
}

TEST(Cuda, TheModuleLoads) {
  if (!cuda::has_module()) GTEST_SKIP() << "this torch has no CUDA";
  EXPECT_NE(cuda::module().connect_nccl, nullptr);
}

TEST(Cuda, CodeRunsOnLaterCardsOfItsMajorVersionAndPtxOnAllLaterCards) {
  EXPECT_TRUE(cuda::runs_on("sm_75 sm_80", 86));
  EXPECT_FALSE(cuda::runs_on("sm_75 sm_80", 70));
  EXPECT_FALSE(cuda::runs_on("sm_75 sm_80", 90));
  EXPECT_TRUE(cuda::runs_on("sm_75 sm_90a compute_90", 120));
}

TEST(Sim, FailsAsAGpuDoes) {
  if (accelerator().device.is_cuda()) GTEST_SKIP() << "a process has one kind of accelerator";
  std::vector<DeviceInfo> devices = sim::describe(4);
  devices[2].cap = 4000;
  open_device(devices[1]);
  open_device(devices[2]);
  const auto ones = [&](int index, int64_t count) {
    return at::ones({count}, at::device(devices[index].device));
  };
  EXPECT_THAT([&] { ones(1, 2).add(ones(2, 2)); },
              ThrowsMessage<c10::Error>(HasSubstr("same device")));
  EXPECT_THAT([&] { ones(1, 2).index_select(0, at::ones({1}, at::kLong)); },
              ThrowsMessage<c10::Error>(HasSubstr("same device")));
  EXPECT_THAT([&] { ones(3, 2); }, ThrowsMessage<c10::Error>(HasSubstr("invalid device ordinal")));
  EXPECT_THROW(ones(2, 1001), c10::OutOfMemoryError);
  const int64_t waits = sim::host_waits();
  EXPECT_EQ(ones(2, 900).sum().item<float>(), 900);
  EXPECT_EQ(ones(2, 900).cpu().size(0), 900) << "memory comes back";
  EXPECT_EQ(sim::host_waits(), waits + 2);
  EXPECT_EQ(at::ones({}).add(ones(1, 2)).device(), devices[1].device);
}

}  // namespace
}  // namespace quadriga
