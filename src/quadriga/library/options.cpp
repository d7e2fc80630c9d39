#include "quadriga/library/options.h"

#include "quadriga/base/command_line.h"
#include "quadriga/base/options.h"

namespace quadriga {
namespace {

template <class Parse>
TrainingOptions parsed(const Parse& parse) {
  TrainingOptions options;
  OptionSet set;
  options.declare(set);
  parse(set);
  options.precision.check();
  options.layout.check();
  return options;
}

}  // namespace

TrainingOptions::TrainingOptions() {
  output.output_dir = "trainer_output";
  output.is_own_model = true;
}

TrainingOptions TrainingOptions::from_flags(const std::vector<std::string>& flags) {
  return parsed([&](OptionSet& set) { parse_command_line(flags, set); });
}

TrainingOptions TrainingOptions::from_keywords(const std::string& json) {
  return parsed([&](OptionSet& set) { parse_keywords(json, set); });
}

void TrainingOptions::declare(OptionSet& options) {
  options.add("output_dir", &output.output_dir, "The folder for checkpoints.").per_machine();
  output.declare(options);
  options.add("disable_tqdm", &disable_tqdm, "Plain lines, and no progress bar.").per_machine();
  trainer.declare(options);
  options
      .add("per_device_eval_batch_size", &per_device_eval_batch_size,
           "Examples that a module evaluates at once.")
      .alias("per_gpu_eval_batch_size")
      .at_least(1)
      .at_most(1 << 20);
  options
      .add("loss_reduction", &loss_reduction,
           "What a module's loss is: a sum, a mean over some count, or a matter of the batch.")
      .choices({"auto", "sum", "examples", "tokens", "labels", "shifted_labels", "batch"});
  options.add("group_by_length", &group_by_length,
              "Within a step, give a module pieces of like length, and smaller ones where that "
              "saves padding.");
  devices.declare(options);
  precision.declare(options);
  layout.declare(options, true);
  launch.declare(options);
}

Identity TrainingOptions::result_values() const {
  TrainingOptions copy = *this;
  OptionSet set;
  copy.declare(set);
  return set.result_values();
}

}  // namespace quadriga
