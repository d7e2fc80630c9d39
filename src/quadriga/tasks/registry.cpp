#include "quadriga/tasks/registry.h"

#include "quadriga/base/error.h"
#include "quadriga/base/options.h"
#include "quadriga/base/strings.h"
#include "quadriga/tasks/pretrained.h"
#include "quadriga/tasks/tagging/builder.h"

namespace quadriga {
namespace {

std::vector<std::string> names_of(
    const std::map<std::string, std::unique_ptr<TaskBuilder>>& builders) {
  std::vector<std::string> names;
  names.reserve(builders.size());
  for (const auto& entry : builders) names.push_back(entry.first);
  return names;
}

}  // namespace

TaskRegistry::TaskRegistry() { builders_["token-classification"] = tagging::make_builder(); }

void TaskRegistry::declare(OptionSet& options) {
  options.add("task", &task_, "What the model is to do. Default: what it was trained for.")
      .choices(names_of(builders_));
  for (const auto& [name, builder] : builders_) {
    options.group("Task " + name);
    builder->declare(options);
  }
}

ModelFolders TaskRegistry::fetch(const ModelOptions& options) const {
  const bool own_tokenizer = options.tokenizer_name.empty();
  std::vector<std::string> files;
  if (own_tokenizer) files = Tokenizer::file_names();
  for (const auto& [name, builder] : builders_) {
    std::ranges::move(builder->extra_files(), std::back_inserter(files));
  }
  const fs::path model = fetch_model(options.model_name_or_path, options.hub, files);
  if (own_tokenizer) return {model, model};
  HubOptions hub = options.hub;
  hub.model_revision =
      HubOptions().model_revision;  // the model's names nothing in another repository
  return {model, fetch_model(options.tokenizer_name, hub, Tokenizer::file_names(), false)};
}

Job TaskRegistry::build(const TaskInputs& inputs) const {
  if (!task_.empty()) return builders_.at(task_)->build(inputs);
  const std::string architecture = architecture_of(ModelConfig::load(inputs.folders.model));
  for (const auto& [name, builder] : builders_) {
    if (architecture.ends_with(builder->architecture_suffix())) return builder->build(inputs);
  }
  throw UserError(cat(inputs.model.model_name_or_path, " was not trained for any of our tasks"),
                  cat("Name one with --task: ", join(names_of(builders_)), "."));
}

}  // namespace quadriga
