#include "quadriga/train/preparation.h"

#include "quadriga/base/options.h"
#include "quadriga/base/strings.h"
#include "quadriga/build.h"
#include "quadriga/kernels/cpu.h"
#include "quadriga/train/inputs.h"

namespace quadriga {
namespace {

// Workers that differ here would make different calls from now on.
Identity settings_to_share(const RunOptions& options, const OptionSet& declared) {
  Identity settings = declared.shared_values();
  settings["release"] = build::kRelease;
  const auto given = [](const SplitOptions& split) {
    return split.file.empty() ? "unset" : "given";
  };
  settings["--train_file"] = given(options.data.train);
  settings["--validation_file"] = given(options.data.validation);
  settings["--test_file"] = given(options.data.test);
  return settings;
}

}  // namespace

Job prepare_job(const RunOptions& options, const OptionSet& declared, const Team& team) {
  check_agreement(settings_to_share(options, declared), *team.workers);
  const DataInputs files = open_data(options, team);  // before any download
  const bool weights = !options.only_plans;
  const ModelFolders folders = fetch_for(team, options.tasks, options.model, weights);
  const BatchOptions& batch = options.trainer.batch;
  Job job = options.tasks.build(
      {options.model, options.data, options.head, options.tuning, files, folders, options.python,
       batch.max_steps <= 0, batch.seed, cpu::threads(), weights},
      declared);
  check_agreement(job.identity, *team.workers);
  for (const fs::path& folder : {folders.model, folders.tokenizer, folders.adapter}) {
    if (!folder.empty()) job.inputs.push_back(folder);
  }
  for (const SplitOptions& split :
       {options.data.train, options.data.validation, options.data.test}) {
    std::error_code ignored;
    if (fs::exists(split.file, ignored) && !is_pipe(split.file))
      job.inputs.emplace_back(split.file);
  }
  return job;
}

}  // namespace quadriga
