#include "quadriga/tasks/registry.h"

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/options.h"
#include "quadriga/base/setting.h"
#include "quadriga/base/strings.h"
#include "quadriga/hub/model_files.h"
#include "quadriga/models/families.h"
#include "quadriga/tasks/classification/builder.h"
#include "quadriga/tasks/language/builders.h"
#include "quadriga/tasks/pretrained.h"
#include "quadriga/tasks/table_qa/builder.h"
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
  entries_.push_back({table_qa::make_builder()});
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

const TaskRegistry::Entry* TaskRegistry::named(const std::string& name) const {
  for (const Entry& entry : entries_) {
    if (contains(entry.builder->names(), name)) return &entry;
  }
  return nullptr;
}

const TaskRegistry::Entry* TaskRegistry::owner_of(const ModelConfig& config) const {
  for (const Entry& entry : entries_) {
    const std::string type = entry.builder->own_model_type();
    if (!type.empty() && config.text("model_type", "") == type) return &entry;
  }
  return nullptr;
}

void TaskRegistry::settle(OptionSet& options, const ModelOptions& model, bool trains) const {
  const Entry* entry = named(task_);
  const bool needs_none = trains && entry != nullptr && !entry->builder->own_model_type().empty();
  if (model.model_name_or_path.empty() && !needs_none) {
    throw UserError("--model_name_or_path is required",
                    "Give a value as a flag or in the run file; --help describes every option.");
  }
  if (entry == nullptr || !trains) return;
  Names applied;
  for (const auto& [name, value] : entry->builder->defaults()) {
    if (options.given(name)) continue;
    options.find(name)->set(Setting{name, "--" + name}.with(value));
    applied.push_back(cat("--", name, " ", value));
  }
  if (!applied.empty()) log::info(cat("Defaults of ", task_, ": ", join(applied, " ")));
}

ModelFolders TaskRegistry::fetch(const ModelOptions& options, bool weights) const {
  ModelFolders folders;
  if (options.model_name_or_path.empty()) return folders;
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

std::pair<const TaskRegistry::Entry*, std::string> TaskRegistry::choose(
    const TaskInputs& inputs, const OptionSet& options) const {
  if (inputs.folders.model.empty()) return {named(task_), task_};
  const ModelConfig config = config_in(inputs.folders);
  std::string name = task_.empty() ? config.section("quadriga").text("task", "") : task_;
  const Entry* entry = named(name);
  const Entry* owner = owner_of(config);
  std::optional<Architecture> architecture;
  if (owner == nullptr) architecture = describe_model(config);
  if (entry == nullptr) {
    entry = owner != nullptr ? owner : &infer(inputs, config, *architecture, options);
    name = join(entry->builder->names(), " or ");
  }
  if (architecture ? entry->builder->takes(*architecture) : entry == owner) return {entry, name};
  throw UserError(cat(inputs.model.model_name_or_path, ", of type ", config.text("model_type"),
                      ", cannot do ", name),
                  cat("That takes ", entry->builder->models_taken(), "."));
}

Job TaskRegistry::build(const TaskInputs& inputs, const OptionSet& options) const {
  const auto [entry, name] = choose(inputs, options);
  if (const std::string option = foreign_option(*entry, options); !option.empty()) {
    throw UserError(cat("--", option, " is not an option of ", name),
                    "Leave it out, or give the --task that it is for.");
  }
  return entry->builder->build(inputs, task_);
}

}  // namespace quadriga
