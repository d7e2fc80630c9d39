#pragma once

#include <map>
#include <string>
#include <vector>

#include "quadriga/nn/architecture.h"
#include "quadriga/tasks/inputs.h"
#include "quadriga/tasks/task.h"

namespace quadriga {

// A built-in task before it has a model: its own options, and the way from files to a Job.
class TaskBuilder {
 public:
  virtual ~TaskBuilder() = default;

  // As --task spells them. Tasks that differ in little share a builder.
  virtual std::vector<std::string> names() const = 0;
  virtual void declare(OptionSet& options) = 0;
  // Those of the options for all tasks that mean nothing to it.
  virtual std::vector<std::string> options_not_taken() const = 0;
  // Whether it takes the GenerationOptions.
  virtual bool generates() const { return false; }

  // Values that suit it better than the Trainer's, by the names of options that were not given.
  virtual std::map<std::string, std::string> defaults() const { return {}; }

  // A task may have a model of its own, which starts from nothing and has no Architecture. This is
  // the model_type in such a model's config.json.
  virtual std::string own_model_type() const { return {}; }
  virtual bool takes(const Architecture& architecture) const = 0;
  // "an encoder, such as BERT"
  virtual std::string models_taken() const = 0;
  // Its class in transformers.
  virtual std::string model_class(const Architecture& architecture) const = 0;
  // Files that its models may have beside the config and the weights.
  virtual std::vector<std::string> extra_files() const { return {}; }

  // Where a stage ("train", "val" or "test") that names no file has its data, if the builder's
  // options or its way to lay out a --data_dir tell. `name` is as for build().
  virtual std::optional<fs::path> file_in(const fs::path& /*data_dir*/,
                                          const std::string& /*stage*/, bool /*required*/,
                                          const std::string& /*name*/) const {
    return std::nullopt;
  }

  // `name` is one of names(), or empty if the builder is to tell.
  virtual Job build(const TaskInputs& inputs, const std::string& name) const = 0;
};

}  // namespace quadriga
