#pragma once

#include "quadriga/tasks/task.h"
#include "quadriga/train/loop_options.h"

namespace quadriga {

// The options of a run on the user's own model. They have the command line's names and defaults.
struct TrainingOptions : LoopOptions {
  TrainingOptions();
  // From flags, such as a program's own arguments.
  static TrainingOptions from_flags(const std::vector<std::string>& flags);
  // From the text of a JSON object.
  static TrainingOptions from_keywords(const std::string& json);

  int64_t per_device_eval_batch_size = 8;
  std::string loss_reduction = "auto";
  bool group_by_length = false;

  void declare(OptionSet& options);
  // Those that affect the result, by their flags.
  Identity result_values() const;
};

}  // namespace quadriga
