#pragma once

#include <map>
#include <memory>
#include <string>

#include "quadriga/tasks/inputs.h"
#include "quadriga/tasks/task.h"

namespace quadriga {

// A built-in task before it has a model: its own options, and the way from files to a Job.
class TaskBuilder {
 public:
  virtual ~TaskBuilder() = default;

  virtual void declare(OptionSet& options) = 0;
  // The end of its models' class names in transformers.
  virtual std::string architecture_suffix() const = 0;
  // Files that its models may have beside the config and the weights.
  virtual std::vector<std::string> extra_files() const = 0;
  virtual Job build(const TaskInputs& inputs) const = 0;
};

// Every built-in task, and the user's choice among them.
class TaskRegistry {
 public:
  TaskRegistry();

  void declare(OptionSet& options);

  // Downloads what is not on disk yet.
  ModelFolders fetch(const ModelOptions& options) const;

  // Through the task that --task names, or else the one that the model was trained for.
  Job build(const TaskInputs& inputs) const;

 private:
  std::map<std::string, std::unique_ptr<TaskBuilder>> builders_;
  std::string task_;
};

}  // namespace quadriga
