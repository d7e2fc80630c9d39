#pragma once

#include <functional>
#include <optional>

#include "quadriga/device/communicator.h"
#include "quadriga/train/state.h"
#include "quadriga/train/takeover.h"

namespace quadriga {

// Creates a folder for output, and checks that it can be written to.
void prepare_output_dir(const fs::path& folder);

// A training run's output folder. Every worker makes the same calls, and the first does the work.
//
// Each save is written to a staging folder, checksummed, synced and renamed. Only then does
// anything older go, so a run that is killed at any moment leaves a whole checkpoint if it had one.
class RunFolder {
 public:
  using Write = std::function<void(const fs::path& staging)>;

  // Locks the folder, and decides whether to resume. See plan_takeover.
  RunFolder(OutputOptions options, RunIdentity run, const std::vector<std::string>& written_names,
            const std::vector<fs::path>& inputs, Communicator& workers);

  // Empty for a fresh start.
  const fs::path& resume_from() const { return plan_.resume_from; }
  // On resume, the checkpoint's.
  int64_t global_batch_size() const { return plan_.global_batch_size; }

  // Refuses a disk without room for one checkpoint and the export, and warns of one that the
  // run's `saves` would fill.
  void check_space(int64_t weight_bytes, int64_t optimiser_bytes,
                   std::optional<int64_t> saves) const;

  void save_checkpoint(int64_t step, std::optional<int64_t> best_step, const Write& write);
  // Applies --save_total_limit. Each save does; a run that was killed straight after one has not.
  void prune(std::optional<int64_t> best_step);
  // Puts the latest checkpoint out of reach of --save_total_limit.
  void keep_latest();
  // On resume: checks that the best checkpoint so far is whole, and copies it here if the run
  // comes from another folder.
  void secure_best(const TrainerState& state);
  // The folder of an earlier step of this run, checked against its checksums.
  fs::path whole_checkpoint(int64_t step) const;

  void export_model(const Write& write);
  // Marks the run as finished. Its files now include `results`, which were written in place.
  void finish(const std::vector<std::string>& results);

 private:
  fs::path stage(const Write& write) const;
  void drop_stale();

  OutputOptions options_;
  fs::path folder_;
  RunIdentity run_;
  Communicator& workers_;
  std::optional<File> lock_;
  Takeover plan_;
};

}  // namespace quadriga
