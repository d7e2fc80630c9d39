#pragma once

#include "quadriga/device/devices.h"
#include "quadriga/parallel/launch_options.h"
#include "quadriga/parallel/layout_options.h"
#include "quadriga/tasks/registry.h"
#include "quadriga/train/options.h"
#include "quadriga/train/takeover.h"

namespace quadriga {

enum class Command : uint8_t { kTrain, kEvaluate, kPredict, kPlan };

// Everything that a user can say to one command.
struct RunOptions {
  explicit RunOptions(Command given)
      : command(given == Command::kPlan ? Command::kTrain : given),
        only_plans(given == Command::kPlan) {}

  Command command;  // a plan is that of a train command
  bool only_plans;
  ModelOptions model;
  DataOptions data;
  std::string data_dir;
  HeadOptions head;
  TuningOptions tuning;
  std::optional<bool> do_train, do_eval, do_predict;
  TaskRegistry tasks;
  TrainerOptions trainer;
  OutputOptions output;
  DeviceOptions devices;
  PrecisionOptions precision;
  LaunchOptions launch;
  LayoutOptions layout;
  bool disable_tqdm = false;
  bool json = false;

  void declare(OptionSet& options);

  // After parsing: drops the files of stages that are switched off, and refuses what cannot work as
  // far as the options alone can tell.
  void settle();

  // As the options have it, on so many workers.
  int64_t global_batch_size(int64_t workers_asked) const;
};

}  // namespace quadriga
