#include "quadriga/tasks/registry.h"

#include "quadriga/base/error.h"
#include "quadriga/base/options.h"
#include "quadriga/base/strings.h"
#include "quadriga/hub/model_files.h"
#include "quadriga/models/families.h"
#include "quadriga/tasks/classification/builder.h"
#include "quadriga/tasks/language/builders.h"
#include "quadriga/tasks/pretrained.h"
#include "quadriga/tasks/tagging/builder.h"

namespace quadriga {
namespace {

using Names = std::vector<std::string>;

bool contains(const Names& names, const std::string& name) {
  return std::ranges::contains(names, name);
}

// Gives the names of the options that `owner` added.
template <class Owner>
Names declare_group(OptionSet& options, const std::string& title, Owner& owner) {
  const size_t before = options.options().size();
  options.group(title);
  owner.declare(options);
  Names names;
  for (size_t i = before; i < options.options().size(); ++i) {
    names.push_back(options.options()[i].name());
  }
  return names;
}

}  // namespace

TaskRegistry::TaskRegistry() {
  entries_.push_back({tagging::make_builder()});
  entries_.push_back({classification::make_builder()});
  entries_.push_back({language::make_seq2seq_builder(generation_)});
  entries_.push_back({language::make_causal_builder(generation_)});
}

Names TaskRegistry::names() const {
  Names all;
  for (const Entry& entry : entries_) all.append_range(entry.builder->names());
  return all;
}

void TaskRegistry::declare(OptionSet& options) {
  options
      .add("task", &task_,
           "What the model is to do. Default: what it was trained for, or the only task that "
           "model and options leave.")
      .choices(names());
  for (Entry& entry : entries_) {
    entry.own_options =
        declare_group(options, "Task " + join(entry.builder->names(), " or "), *entry.builder);
  }
  const Names generation = declare_group(options, "Generation", generation_);
  for (Entry& entry : entries_) {
    if (entry.builder->generates()) entry.own_options.append_range(generation);
  }
}

ModelFolders TaskRegistry::fetch(const ModelOptions& options, bool weights) const {
  ModelFolders folders;
  std::string model = options.model_name_or_path;
  HubOptions hub = options.hub;
  std::error_code ignored;
  if (fs::exists(fs::path(model) / kAdapterConfigFile, ignored)) {
    folders.adapter = model;
    const auto holds = [&](const std::string& name) { return fs::exists(folders.adapter / name); };
    if (std::ranges::any_of(Tokenizer::file_names(), holds)) folders.tokenizer = folders.adapter;
    if (!find_weights(holds)) {
      const ModelConfig adapter = ModelConfig::read_file(folders.adapter / kAdapterConfigFile);
      model = adapter.text("base_model_name_or_path");
      hub.model_revision = adapter.text("revision", hub.model_revision);
    }
  }
  const bool own_tokenizer = options.tokenizer_name.empty() && folders.tokenizer.empty();
  Names tokenizer_files = Tokenizer::file_names();
  tokenizer_files.push_back(kToolTemplateFile);
  Names files = own_tokenizer ? tokenizer_files : Names();
  for (const Entry& entry : entries_) files.append_range(entry.builder->extra_files());
  folders.model = fetch_model(model, hub, files, weights);
  if (own_tokenizer) folders.tokenizer = folders.model;
  if (!options.tokenizer_name.empty()) {
    hub.model_revision = HubOptions().model_revision;  // the model's means nothing elsewhere
    folders.tokenizer = fetch_model(options.tokenizer_name, hub, tokenizer_files, false);
  }
  return folders;
}

std::optional<fs::path> TaskRegistry::file_in(const fs::path& data_dir, const std::string& stage,
                                              bool required) const {
  for (const Entry& entry : entries_) {
    if (!task_.empty() && !contains(entry.builder->names(), task_)) continue;
    if (auto file = entry.builder->file_in(data_dir, stage, required, task_)) return file;
  }
  return std::nullopt;
}

std::string TaskRegistry::foreign_option(const Entry& entry, const OptionSet& options) const {
  Names suspects = entry.builder->options_not_taken();
  for (const Entry& other : entries_) suspects.append_range(other.own_options);
  for (const std::string& name : suspects) {
    if (options.find(name) != nullptr && options.given(name) &&
        !contains(entry.own_options, name)) {
      return name;
    }
  }
  return {};
}

const TaskRegistry::Entry& TaskRegistry::infer(const TaskInputs& inputs, const ModelConfig& config,
                                               const Architecture& architecture,
                                               const OptionSet& options) const {
  std::vector<const Entry*> left;
  Names possible;
  for (const Entry& entry : entries_) {
    if (!entry.builder->takes(architecture)) continue;
    possible.append_range(entry.builder->names());
    if (foreign_option(entry, options).empty()) left.push_back(&entry);
  }
  if (left.size() == 1) return *left.front();
  for (const Entry& entry : entries_) {
    const TaskBuilder& builder = *entry.builder;
    if (builder.takes(architecture) && builder.model_class(architecture) == class_of(config)) {
      return entry;
    }
  }
  throw UserError(cat(inputs.model.model_name_or_path, " was not trained for any of our tasks"),
                  cat("Name one with --task: ", join(possible), "."));
}

Job TaskRegistry::build(const TaskInputs& inputs, const OptionSet& options) const {
  const ModelConfig config = config_in(inputs.folders);
  const Architecture architecture = describe_model(config);
  const std::string name = task_.empty() ? config.section("quadriga").text("task", "") : task_;
  const auto named = std::ranges::find_if(
      entries_, [&](const Entry& entry) { return contains(entry.builder->names(), name); });
  const bool is_named = named != entries_.end();
  const Entry& entry = is_named ? *named : infer(inputs, config, architecture, options);

  const TaskBuilder& builder = *entry.builder;
  const std::string shown = is_named ? name : join(builder.names(), " or ");
  if (!builder.takes(architecture)) {
    throw UserError(cat(inputs.model.model_name_or_path, ", of type ", config.text("model_type"),
                        ", cannot do ", shown),
                    cat("That takes ", builder.models_taken(), "."));
  }
  if (const std::string option = foreign_option(entry, options); !option.empty()) {
    throw UserError(cat("--", option, " is not an option of ", shown),
                    "Leave it out, or give the --task that it is for.");
  }
  return builder.build(inputs, task_);
}

}  // namespace quadriga
