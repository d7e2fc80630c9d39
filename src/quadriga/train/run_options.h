#pragma once

#include "quadriga/tasks/registry.h"
#include "quadriga/train/loop_options.h"
#include "quadriga/train/python_process.h"

namespace quadriga {

enum class Command : uint8_t { kTrain, kEvaluate, kPredict, kPlan };

// Everything that a user can say to one command.
struct RunOptions : LoopOptions {
  explicit RunOptions(Command given)
      : command(given == Command::kPlan ? Command::kTrain : given),
        only_plans(given == Command::kPlan) {}

  Command command;  // a plan is that of a train command
  bool only_plans;
  ModelOptions model;
  DataOptions data;
  std::string dataset_name, dataset_config_name;
  HeadOptions head;
  TuningOptions tuning;
  std::optional<bool> do_train, do_eval, do_predict;
  TaskRegistry tasks;
  bool json = false;
  Python python = python_process();  // a call from Python puts its own interpreter here

  void declare(OptionSet& options);

  // After parsing: drops the files of stages that are switched off, and refuses what cannot work as
  // far as the options alone can tell.
  void settle(OptionSet& options);
};

}  // namespace quadriga
