#include "quadriga/train/takeover.h"

#include <charconv>
#include <ranges>

#include "quadriga/base/error.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/log.h"
#include "quadriga/base/options.h"
#include "quadriga/base/strings.h"
#include "quadriga/train/checkpoint.h"
#include "quadriga/train/manifest.h"

namespace quadriga {
namespace {

constexpr std::string_view kCheckpointPrefix = "checkpoint-";
const std::string kElsewhere = "Choose another --output_dir";

std::optional<int64_t> step_of(const fs::path& folder) {
  const std::string name = folder.filename();
  int64_t step = 0;
  if (!name.starts_with(kCheckpointPrefix)) return std::nullopt;
  std::from_chars(name.data() + kCheckpointPrefix.size(), name.data() + name.size(), step);
  return name == cat(kCheckpointPrefix, step) ? std::optional(step) : std::nullopt;
}

class FolderSurvey {
 public:
  FolderSurvey(const OutputOptions& options, const RunIdentity& run, std::vector<std::string> names)
      : options_(options), run_(run), folder_(options.output_dir), names_(std::move(names)) {
    // Signs of a model, though this run would not write them.
    names_.insert(names_.end(),
                  {"pytorch_model.bin", "model.safetensors.index.json", "adapter_config.json"});
    if (Manifest::exists_in(folder_)) exported_ = Manifest::read(folder_);
    if (!options.is_own_model) refuse_foreign_files(folder_, exported_.value_or(Manifest()));
    for (const fs::path& entry : fs::directory_iterator(folder_)) {
      if (const std::optional<int64_t> step = step_of(entry)) find_checkpoint(*step, entry);
    }
  }

  Takeover decide(std::vector<fs::path> inputs) {
    const std::string& asked = options_.resume_from_checkpoint;
    if (asked.empty() || lower_case(asked) == "true") {
      if (!asked.empty() || !options_.is_own_model) resume_latest();
      if (!asked.empty() && plan_.resume_from.empty()) {
        throw UserError(cat("--resume_from_checkpoint: ", folder_.string(),
                            " holds no checkpoint of an unfinished run with these settings"),
                        "Name a checkpoint's folder, or leave the flag out.");
      }
    } else if (!options_.starts_again()) {
      resume_named(asked);
      inputs.emplace_back(asked);
    }
    const int64_t reached = step_resumed_here();
    for (const auto& [step, manifest] : checkpoints_) {
      (step <= reached && leads_to_this_run(manifest) ? plan_.own : plan_.stale).insert(step);
    }
    if (!options_.overwrite_output_dir) refuse_other_runs(reached >= 0);
    refuse_inputs_in_the_way(inputs);
    plan_.stale.merge(emptied_);
    return plan_;
  }

 private:
  bool is_this_run(const std::optional<Manifest>& manifest) const {
    if (options_.is_own_model) return leads_to_this_run(manifest);
    return manifest && run_.differences_from(manifest->run).empty();
  }

  bool leads_to_this_run(const std::optional<Manifest>& manifest) const {
    return manifest && run_.obstacles_to_resuming(manifest->run).empty();
  }

  // -1, unless the run goes on from one of this folder's own checkpoints.
  int64_t step_resumed_here() const {
    if (plan_.resume_from.empty()) return -1;
    for (const auto& [step, manifest] : checkpoints_) {
      if (fs::equivalent(checkpoint_in(folder_, step), plan_.resume_from)) return step;
    }
    return -1;
  }

  void refuse_foreign_files(const fs::path& folder, const Manifest& manifest) const {
    for (const std::string& name : names_) {
      if (!fs::exists(folder / name) || manifest.files.contains(name)) continue;
      throw UserError(
          cat((folder / name).string(), " was not written by Quadriga"),
          kElsewhere + ", or move it away. Only Quadriga's own files are ever replaced.");
    }
  }

  void find_checkpoint(int64_t step, const fs::path& folder) {
    if (!fs::is_directory(folder)) {
      throw UserError(cat(folder.string(), " has the name of a checkpoint, but is not a folder"),
                      kElsewhere + ", or move it away.");
    }
    if (fs::is_empty(folder)) emptied_.insert(step);
    if (!Manifest::exists_in(folder)) return refuse_foreign_files(folder, {});
    try {
      checkpoints_[step] = Manifest::read(folder);
    } catch (const UserError& error) {
      checkpoints_[step] = std::nullopt;
      log::warning(cat("skipping ", folder.string(), ": ", first_line(error.what())));
    }
  }

  void resume_from(const fs::path& checkpoint, const Manifest& manifest) {
    manifest.verify(checkpoint);
    plan_.resume_from = checkpoint;
    plan_.global_batch_size = manifest.run.global_batch_size;
    if (plan_.origin.empty()) plan_.origin = manifest.run.origin;
  }

  // The latest whole checkpoint of this run after `step_reached`, unless the run has finished.
  void resume_latest(int64_t step_reached = -1) {
    if (is_this_run(exported_) && exported_->finished) return;
    for (const auto& [step, manifest] : checkpoints_ | std::views::reverse) {
      if (step <= step_reached || !is_this_run(manifest)) continue;
      if (!plan_.origin.empty() && plan_.origin != manifest->run.origin) continue;
      try {
        return resume_from(checkpoint_in(folder_, step), *manifest);
      } catch (const UserError& error) {
        log::warning(cat("skipping ", kCheckpointPrefix, step, ": ", first_line(error.what())));
      }
    }
  }

  void resume_named(const fs::path& checkpoint) {
    if (!Manifest::exists_in(checkpoint) || !fs::exists(checkpoint / kOptimiserFile)) {
      throw UserError(cat("--resume_from_checkpoint: ", checkpoint.string(),
                          " is not a checkpoint that Quadriga wrote"),
                      "Name a checkpoint-N folder. To start from other weights, give them as "
                      "--model_name_or_path.");
    }
    const Manifest manifest = Manifest::read(checkpoint);
    if (const auto obstacles = run_.obstacles_to_resuming(manifest.run); !obstacles.empty()) {
      throw UserError(
          cat(checkpoint.string(), " cannot be resumed with a change of ", describe(obstacles)),
          "Change that back, or give the checkpoint as --model_name_or_path to start a "
          "new run from its weights.");
    }
    if (const auto differences = run_.differences_from(manifest.run); !differences.empty()) {
      log::info(cat("Changed since the checkpoint: ", describe(differences)));
    }
    plan_.origin = hash_file(checkpoint / Manifest::kName);
    resume_from(checkpoint, manifest);
    // This very command may have got further.
    if (!options_.is_own_model) resume_latest(load_state(checkpoint).global_step);
  }

  [[noreturn]] void refuse(const std::string& holds) const {
    throw UserError(cat(folder_.string(), " holds ", holds),
                    kElsewhere + ", or give --overwrite_output_dir to replace it.");
  }

  void refuse_unless_this_run(const Manifest& manifest) const {
    const auto differences = run_.differences_from(manifest.run);
    if (!differences.empty()) refuse(cat("another run, which differs in ", describe(differences)));
  }

  void refuse_other_runs(bool continues) const {
    if (exported_ && !(continues && leads_to_this_run(exported_))) {
      refuse_unless_this_run(*exported_);
      if (exported_->finished) refuse("this run, finished");
    }
    for (const int64_t step : plan_.stale) {
      const std::optional<Manifest>& manifest = checkpoints_.at(step);
      if (manifest) refuse_unless_this_run(*manifest);
    }
    if (options_.is_own_model && !plan_.stale.empty() && plan_.resume_from.empty()) {
      throw UserError(cat(folder_.string(), " holds the checkpoints of an earlier run"),
                      kElsewhere +
                          ", go on with --resume_from_checkpoint true, or give "
                          "--overwrite_output_dir to replace them.");
    }
    if (!plan_.stale.empty() && plan_.resume_from.empty() &&
        options_.resume_from_checkpoint.empty()) {
      refuse("checkpoints, none of which can be resumed");
    }
  }

  void refuse_inputs_in_the_way(const std::vector<fs::path>& inputs) {
    std::vector<fs::path> replaced;
    replaced.reserve(names_.size());
    for (const std::string& name : names_) replaced.push_back(folder_ / name);
    if (exported_) {
      for (const auto& file : exported_->files) replaced.push_back(folder_ / file.first);
    }
    for (const int64_t step : plan_.stale) replaced.push_back(checkpoint_in(folder_, step));

    for (const fs::path& input : inputs) {
      bool in_the_way = fs::is_directory(input) && fs::equivalent(input, folder_);
      for (const fs::path& place : replaced) in_the_way |= is_within(input, place);
      if (in_the_way) {
        throw UserError(cat("this run would replace its own input, ", input.string()),
                        kElsewhere + ".");
      }
      // Out of reach of --save_total_limit.
      std::erase_if(plan_.own,
                    [&](int64_t step) { return is_within(input, checkpoint_in(folder_, step)); });
    }
  }

  const OutputOptions& options_;
  const RunIdentity& run_;
  fs::path folder_;
  std::vector<std::string> names_;
  std::optional<Manifest> exported_;
  std::map<int64_t, std::optional<Manifest>> checkpoints_;  // empty where it cannot be read
  std::set<int64_t> emptied_;                               // by a removal that was cut short
  Takeover plan_{.global_batch_size = run_.global_batch_size};
};

}  // namespace

void OutputOptions::declare(OptionSet& options) {
  options
      .add("overwrite_output_dir", &overwrite_output_dir,
           "Replace another run's files, once this run has saved something whole. An unfinished "
           "run with the same settings is still resumed.")
      .per_machine();
  options
      .add("resume_from_checkpoint", &resume_from_checkpoint,
           "A checkpoint's folder, or false to start again. Default: the latest checkpoint of "
           "this run in the output folder.")
      .per_machine();
  options
      .add("save_total_limit", &save_total_limit,
           "Keep this many checkpoints; 0 keeps all. The best and the latest always stay.")
      .at_least(0)
      .per_machine();
}

bool OutputOptions::starts_again() const { return lower_case(resume_from_checkpoint) == "false"; }

fs::path checkpoint_in(const fs::path& output_dir, int64_t step) {
  return output_dir / cat(kCheckpointPrefix, step);
}

bool is_within(const fs::path& path, const fs::path& place) {
  const fs::path way = fs::weakly_canonical(fs::absolute(path))
                           .lexically_relative(fs::weakly_canonical(fs::absolute(place)));
  return !way.empty() && *way.begin() != "..";
}

Takeover plan_takeover(const OutputOptions& options, const RunIdentity& run,
                       const std::vector<std::string>& written_names,
                       const std::vector<fs::path>& inputs) {
  return FolderSurvey(options, run, written_names).decide(inputs);
}

}  // namespace quadriga
