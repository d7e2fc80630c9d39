#pragma once

#include "quadriga/device/devices.h"
#include "quadriga/parallel/launch_options.h"
#include "quadriga/parallel/layout_options.h"
#include "quadriga/tasks/registry.h"
#include "quadriga/train/options.h"
#include "quadriga/train/takeover.h"

namespace quadriga {

enum class Command : uint8_t { kTrain, kEvaluate, kPredict };

// Everything that a user can say to one command.
struct RunOptions {
  explicit RunOptions(Command given) : command(given) {}

  Command command;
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

  void declare(OptionSet& options);

  // After parsing: drops the files of stages that are switched off, and refuses what cannot work as
  // far as the options alone can tell.
  void settle();
};

}  // namespace quadriga
