#include "quadriga/train/opening.h"

#include "quadriga/base/hash.h"
#include "quadriga/base/strings.h"
#include "quadriga/train/checkpoint.h"

namespace quadriga {
namespace {

RunIdentity identity_of(const Job& job, const LoopOptions& options, const Identity& result_options,
                        int64_t workers_asked) {
  const BatchOptions& batch = options.trainer.batch;
  RunIdentity run{job.identity, options.global_batch_size(workers_asked)};
  if (!batch.global_batch_size) run.device_batch_size = batch.for_each_device();
  run.parts.erase("test data");
  run.parts.insert(result_options.begin(), result_options.end());
  run.parts.emplace("--optim", options.trainer.optimiser.rule());
  Hasher shapes;
  for (const TensorName& tensor : job.model.tensors()) {
    shapes.add(cat(tensor.name, at::IntArrayRef(tensor.stored_shape())));
  }
  run.parts["model's tensors"] = shapes.hex();
  // Evaluations matter to the result only where they choose the model.
  if (options.trainer.best_metric().empty()) {
    run.parts.erase("validation data");
    run.parts.erase("generation settings");
  } else {
    const CadenceOptions& cadence = options.trainer.cadence;
    run.parts["--eval_strategy"] = cadence.eval_strategy;
    run.parts["--eval_delay"] = cat(cadence.eval_delay);
    if (cadence.eval_strategy == "steps")
      run.parts["--eval_steps"] = cat(cadence.evaluating().steps);
  }
  return run;
}

}  // namespace

RunFolder open_run(const Job& job, const LoopOptions& options, const Identity& result_options,
                   const Team& team, AgreedPlan& agreed) {
  std::vector<std::string> written = job.task->saved_files();
  written.push_back(kStateFile);
  RunFolder folder(options.output, identity_of(job, options, result_options, team.asked), written,
                   job.inputs, *team.workers);
  if (folder.global_batch_size() != options.global_batch_size(team.asked)) {
    agreed = agree_on_plan(job, options, team, folder.global_batch_size());
  }
  return folder;
}

}  // namespace quadriga
