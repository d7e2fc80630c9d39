#pragma once

#include <memory>
#include <string>

#include "quadriga/hub/config.h"
#include "quadriga/tasks/builder.h"
#include "quadriga/tasks/language/generation_options.h"

namespace quadriga {

// Every built-in task, and the user's choice among them.
class TaskRegistry {
 public:
  TaskRegistry();
  TaskRegistry(const TaskRegistry&) = delete;
  TaskRegistry& operator=(const TaskRegistry&) = delete;

  void declare(OptionSet& options);

  // After parsing: applies the named task's defaults, and refuses a run that lacks its model.
  void settle(OptionSet& options, const ModelOptions& model, bool trains) const;

  // Downloads what is not on disk yet.
  ModelFolders fetch(const ModelOptions& options, bool weights = true) const;

  // As TaskBuilder::file_in, of the task that --task names or else of any.
  std::optional<fs::path> file_in(const fs::path& data_dir, const std::string& stage,
                                  bool required) const;

  // Through the task that --task names, or that the model was trained for, or the only one that
  // model and options leave. An option that the task does not take is a UserError.
  Job build(const TaskInputs& inputs, const OptionSet& options) const;

 private:
  struct Entry {
    std::unique_ptr<TaskBuilder> builder;
    std::vector<std::string> own_options;
  };

  std::vector<std::string> names() const;
  // Each null if there is none.
  const Entry* named(const std::string& name) const;
  const Entry* owner_of(const ModelConfig& config) const;
  // With the name to show for it.
  std::pair<const Entry*, std::string> choose(const TaskInputs& inputs,
                                              const OptionSet& options) const;
  // The first that was given and that `entry` does not take, or nothing.
  std::string foreign_option(const Entry& entry, const OptionSet& options) const;
  const Entry& infer(const TaskInputs& inputs, const ModelConfig& config,
                     const Architecture& architecture, const OptionSet& options) const;

  language::GenerationOptions generation_;
  std::vector<Entry> entries_;
  std::string task_;
};

}  // namespace quadriga
