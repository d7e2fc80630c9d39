#include "quadriga/train/plan/rehearsal.h"

#include <c10/util/ScopeExit.h>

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
int64_t take_steps(const Workload::Heaviest& heaviest, Executor& executor, Optimiser& optimiser) {
  int64_t waiting = 0;
  for (const Workload::Trial& trial : heaviest.trials) {
    std::vector<Value> placed;
    for (const Value& piece : trial.pieces) placed.push_back(executor.place(piece));
    executor.compute_gradients(placed, trial.counts);
    waiting = std::max(waiting, bytes_in(trial.pieces) * (heaviest.share_tokens - trial.tokens) /
                                    std::max<int64_t>(trial.tokens, 1));
  }
  // AdamW takes no memory for its update.
  if (!heaviest.trials.empty() && optimiser.needs_whole_tensors()) {
    executor.update([&](const auto& parameters) { optimiser.update(parameters, {}); }, true);
  }
  return waiting;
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
  for (const size_t pool : cast.pools_of_stages) {
    stages.push_back({Paper::device(pool), cast.product_types[stages.size()]});
  }
  vendor::allow_flash_attention(cast.flash_attention);

  PaperWorker worker(workers);
  BlockExecutor executor(job.model, layout, stages, worker);
  note(&Holdings::weights, &MemoryUse::now);
  std::unique_ptr<Optimiser> rule;
  int64_t waiting = 0;
  if (job.train) {
    executor.prepare_training();
    note(&Holdings::gradients, &MemoryUse::now);
    std::optional<c10::Device> host;
    if (layout.offloads)
      host = Paper::device(std::ranges::find(cast.pools, c10::kCPU) - cast.pools.begin());
    rule = make_optimiser(job.model.parameters(), optimiser, host);
    note(&Holdings::optimiser, &MemoryUse::now);
    waiting = take_steps(training, executor, *rule);
  }
  try {
    if (!evaluation.empty()) job.task->infer(evaluation, executor);
  } catch (const Paper::NoValues&) {  // NOLINT(bugprone-empty-catch): that is as far as it goes
  }
  note(&Holdings::activations, &MemoryUse::peak);
  all[cast.pools_of_stages.front()].activations += waiting;
  return all;
}

}  // namespace quadriga
