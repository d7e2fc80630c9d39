#include "quadriga/train/plan/rehearsal.h"

#include <ATen/ops/empty.h>
#include <c10/util/ScopeExit.h>

#include "quadriga/base/error.h"
#include "quadriga/device/paper.h"
#include "quadriga/kernels/attention.h"
#include "quadriga/optim/rules.h"
#include "quadriga/parallel/block_executor.h"

namespace quadriga {
namespace {

int64_t bytes_in(std::vector<Value> pieces) {
  int64_t bytes = 0;
  Value(std::move(pieces)).for_each_tensor([&](const at::Tensor& tensor) {
    bytes += tensor.numel() * tensor.element_size();
  });
  return bytes;
}

// Returns the bytes of the step's other pieces, which wait on the first stage's device.
int64_t take_steps(const Heaviest& heaviest, Executor& executor, Optimiser& optimiser) {
  int64_t waiting = 0;
  for (const Trial& trial : heaviest.trials) {
    std::vector<Value> placed = trial.pieces;
    for (Value& piece : placed) piece = executor.place(piece);
    Terms counts = trial.counts;
    for (auto& [term, count] : counts) count = 1;  // a task may leave them to its pieces
    try {
      executor.compute_gradients(placed, counts);
    } catch (const Paper::NoValues&) {
      throw UserError("a block reads a tensor's value back in forward, so it cannot be planned",
                      "Work out such numbers when collating, and hand them on in the state.");
    }
    waiting = std::max(waiting, bytes_in(trial.pieces) * (heaviest.share_tokens - trial.tokens) /
                                    std::max<int64_t>(trial.tokens, 1));
  }
  // AdamW and SGD take no memory for their updates.
  if (!heaviest.trials.empty() && optimiser.needs_whole_tensors()) {
    executor.update([&](const auto& parameters) { optimiser.update(parameters, {}); }, true);
  }
  return waiting;
}

void infer(const Task& task, std::span<const Example> piece, Executor& executor) {
  try {
    task.infer(piece, executor);
  } catch (const Paper::NoValues&) {  // NOLINT(bugprone-empty-catch): that is as far as it goes
  }
}

// Shards go to and from files by way of one whole tensor on the host.
void pass_through(c10::Device host, const Portions& portions) {
  for (const auto& [tensor, held] : portions) {
    if (held.is_shard) at::empty({tensor.elements()}, held.elements.options().device(host));
  }
}

}  // namespace

std::vector<Holdings> Rehearsal::play(const Cast& cast) const {
  // The storage of the last rehearsal must not be counted off this one.
  const auto let_go = c10::make_scope_exit([&] {
    for (Parameter* parameter : job.model.parameters()) parameter->drop_storage();
  });
  const Paper paper(cast.pools);
  std::vector<Holdings> all(cast.pools.size());
  const auto note = [&](int64_t Holdings::* part, int64_t MemoryUse::* measure) {
    for (size_t pool = 0; pool < all.size(); ++pool) {
      all[pool].*part = paper.memory(pool).*measure - all[pool].total();
    }
  };
  std::vector<PipelineStage> stages;
  stages.reserve(cast.pools_of_stages.size());
  for (const size_t pool : cast.pools_of_stages) {
    stages.push_back({Paper::device(pool), cast.product_types[stages.size()]});
  }
  vendor::allow_flash_attention(cast.flash_attention);

  std::optional<c10::Device> host;
  for (size_t pool = 0; pool < all.size(); ++pool) {
    if (cast.pools[pool] == c10::kCPU) host = Paper::device(pool);
  }

  PaperWorker worker(workers);
  BlockExecutor executor(job.model, layout, stages, worker);
  note(&Holdings::weights, &MemoryUse::now);
  std::unique_ptr<Optimiser> rule;
  int64_t waiting = 0;
  if (job.train) {
    executor.prepare_training();
    note(&Holdings::gradients, &MemoryUse::now);
    rule = make_optimiser(job.model.parameters(), optimiser, layout.offloads ? host : std::nullopt);
    note(&Holdings::optimiser, &MemoryUse::now);
    waiting = take_steps(training, executor, *rule);
    if (host) pass_through(*host, rule->state());
  }
  for (const std::vector<Example>& piece : evaluation) infer(*job.task, piece, executor);
  if (host) pass_through(*host, executor.weights(Executor::Which::kAll));
  note(&Holdings::activations, &MemoryUse::peak);
  all[cast.pools_of_stages.front()].activations += waiting;
  return all;
}

}  // namespace quadriga
