#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "quadriga/train/identity.h"

namespace quadriga {

class OptionSet;

struct OutputOptions {
  std::string output_dir;
  bool overwrite_output_dir = false;
  std::string resume_from_checkpoint;
  int64_t save_total_limit = 0;
  // A user's own model: the run writes only checkpoints. Since nothing says where its weights came
  // from, it is never taken for an earlier run, and resumes only when asked.
  bool is_own_model = false;

  // All but output_dir, which every command has.
  void declare(OptionSet& options);

  bool starts_again() const;
};

// What a run makes of what it finds in its output folder.
struct Takeover {
  fs::path resume_from;  // empty for a fresh start
  int64_t global_batch_size = 0;
  std::string origin;       // see RunIdentity
  std::set<int64_t> own;    // checkpoints, by step, that this run carries on
  std::set<int64_t> stale;  // those that go, once this run has saved something whole
};

fs::path checkpoint_in(const fs::path& output_dir, int64_t step);

// Reads the folder and changes nothing. Whatever could lose the user's work is a UserError:
// another run without leave to overwrite it, a file of `written_names` or a checkpoint that
// Quadriga did not write, or one of `inputs` in the way.
Takeover plan_takeover(const OutputOptions& options, const RunIdentity& run,
                       const std::vector<std::string>& written_names,
                       const std::vector<fs::path>& inputs);

// Whether `path` is `place` or lies inside it, after following links.
bool is_within(const fs::path& path, const fs::path& place);

}  // namespace quadriga
