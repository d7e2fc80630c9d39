#include "quadriga/tasks/pretrained.h"

#include "quadriga/base/error.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/strings.h"
#include "quadriga/models/families.h"

namespace quadriga {
namespace {

// Of the "quadriga" entry in config.json.
constexpr int64_t kExportFormat = 1;
const std::string kTokenizerConfigFile = "tokenizer_config.json";
const std::string kTemplateFile = "chat_template.jinja";

}  // namespace

ModelConfig config_in(const ModelFolders& folders) {
  const fs::path adapted = folders.adapter / kAdaptedConfigFile;
  if (!folders.adapter.empty() && fs::exists(adapted)) return ModelConfig::read_file(adapted);
  return ModelConfig::load(folders.model);
}

std::string class_of(const ModelConfig& config) {
  const Json names = config.json().value("architectures", Json());
  return names.is_array() && !names.empty() && names[0].is_string() ? names[0] : "";
}

Pretrained::Pretrained(const TaskInputs& inputs, ModelWeights::SideFile side_file,
                       const std::optional<ModelConfig>& as)
    : config_(as ? *as : config_in(inputs.folders)),
      architecture_(describe_model(config_)),
      tokenizer_(Tokenizer::load(inputs.folders.tokenizer)),
      weights_(inputs, architecture_, std::move(side_file)) {
  const ModelFolders& folders = inputs.folders;
  check(inputs);
  for (const std::string& name : Tokenizer::file_names()) {
    const fs::path path = folders.tokenizer / name;
    if (name != kTemplateFile && fs::exists(path)) tokenizer_files_[name] = read_file(path);
  }
  for (const auto& [use, name] : {std::pair<const char*, fs::path>{"default", kTemplateFile},
                                  {"tool_use", kToolTemplateFile}}) {
    if (fs::exists(folders.tokenizer / name)) templates_[use] = read_file(folders.tokenizer / name);
  }
  // Or the export's own config would choose the class, if it has one.
  if (folders.tokenizer != folders.model || weights_.writes_adapter(false) ||
      architecture_.first().page) {
    set_tokenizer_setting("tokenizer_class", tokenizer_.class_name());
  }
}

void Pretrained::check(const TaskInputs& inputs) const {
  const ModelFolders& folders = inputs.folders;
  if (const int64_t format = remembered("format", kExportFormat); format > kExportFormat) {
    throw UserError(cat(config_.path().string(), ": the model has format ", format,
                        ", and this release reads up to ", kExportFormat),
                    "Upgrade Quadriga.");
  }
  const auto base = remembered<std::string>("base_weights", "");
  if (inputs.needs_weights && !folders.adapter.empty() && !base.empty() &&
      base != weights_.base_fingerprint()) {
    throw UserError(cat(folders.adapter.string(),
                        " was trained on other weights than those now in ", folders.model.string()),
                    cat("Name the right base in its ", kAdapterConfigFile,
                        ". If only the files' form has changed, remove base_weights from ",
                        kAdaptedConfigFile, "."));
  }
  // BART's summarisers have no row for their last token, <mask>.
  const int64_t spare = architecture_.class_stem == "Bart" ? 1 : 0;
  if (tokenizer_.vocab_size() > architecture_.vocabulary + spare) {
    throw UserError(cat(folders.tokenizer.string(), ": the tokenizer has ",
                        counted(tokenizer_.vocab_size(), "token"), ", but the model has rows for ",
                        architecture_.vocabulary),
                    "Use the model's own tokenizer, or resize its embeddings first.");
  }
}

void Pretrained::check_ids(const std::vector<int32_t>& ids, const std::string& place) const {
  for (const int32_t& id : ids) {
    if (id < architecture_.vocabulary) continue;
    throw UserError(cat(place, ": the model has no row for the token ",
                        quote(tokenizer_.decode({&id, 1}, false))),
                    "Remove it from the text.");
  }
}

void Pretrained::refuse_remembered(const std::string& key) const {
  throw UserError(cat(config_.path().string(), ": quadriga.", key, " has the wrong type"),
                  "Restore the file as it was saved.");
}

Identity Pretrained::identity() const {
  Hasher tokenizer;
  for (const auto& [name, bytes] : tokenizer_files_) tokenizer.add(name).add(bytes);
  Identity parts;
  parts["model config"] = Hasher().add(config_.json().dump()).hex();
  parts["tokenizer"] = tokenizer.hex();
  Hasher templates;
  for (const auto& [use, text] : templates_) templates.add(use).add(text);
  parts["chat template"] = templates.hex();
  parts.insert(settings_.begin(), settings_.end());
  return parts;
}

void Pretrained::remember(const Json& settings, const std::string& model_class) {
  change_config({{"architectures", {model_class}}, {"quadriga", settings}});
  for (const auto& [name, value] : settings.items()) settings_["--" + name] = value.dump();
}

Json Pretrained::tokenizer_settings() const {
  const auto file = tokenizer_files_.find(kTokenizerConfigFile);
  return file == tokenizer_files_.end() ? Json::object() : Json::parse(file->second);
}

void Pretrained::set_tokenizer_setting(const std::string& key, const Json& value) {
  Json settings = tokenizer_settings();
  settings[key] = value;
  tokenizer_files_[kTokenizerConfigFile] = settings.dump(2) + "\n";
}

// Files have the last word, as in transformers.
Json Pretrained::chat_templates() const {
  if (!templates_.empty()) return templates_;
  Json setting = tokenizer_settings().value("chat_template", Json());
  if (setting.is_string()) return {{"default", setting}};
  if (setting.is_object()) return setting;
  Json named = Json::object();
  for (const Json& entry : setting) {
    if (entry.contains("name") && entry.contains("template") && entry["name"].is_string()) {
      named[entry["name"].get<std::string>()] = entry["template"];
    }
  }
  return named;
}

void Pretrained::set_chat_template(const fs::path& file) {
  templates_ = {{"default", read_file(file)}};
}

// An export has no folders, so two templates go into the config's list, which means the same.
void Pretrained::save_templates(const fs::path& folder) const {
  if (templates_.empty()) return;
  if (!templates_.contains("tool_use")) {
    return write_file(folder / kTemplateFile, templates_.at("default"));
  }
  Json settings = tokenizer_settings();
  Json& list = settings["chat_template"] = Json::array();
  for (const auto& [use, text] : templates_) list.push_back({{"name", use}, {"template", text}});
  write_json(folder / kTokenizerConfigFile, settings);
}

void Pretrained::save(const LazyTensors& weights, const fs::path& folder, bool is_export) const {
  weights_.save(weights, folder, is_export);
  for (const auto& [name, content] : added_files_) write_json(folder / name, content);
  for (const auto& [name, bytes] : tokenizer_files_) write_file(folder / name, bytes);
  save_templates(folder);
  Json config = config_.json();
  // They describe the checkpoint that the run started from.
  for (const char* stale : {"_name_or_path", "_num_labels", "num_labels", "finetuning_task",
                            "problem_type", "torch_dtype"}) {
    config.erase(stale);
  }
  // Under that name transformers has a config, and no model.
  if (config["model_type"] == "layoutxlm") config["model_type"] = "layoutlmv2";
  config.update(config_changes_);
  config["dtype"] = "float32";
  config["quadriga"]["format"] = kExportFormat;
  const bool is_adapter = weights_.writes_adapter(is_export);
  if (is_adapter) config["quadriga"]["base_weights"] = weights_.base_fingerprint();
  write_json(folder / (is_adapter ? kAdaptedConfigFile : "config.json"), config);
}

std::vector<std::string> Pretrained::saved_files() const {
  std::vector<std::string> names = Tokenizer::file_names();
  names.append_range(weights_.saved_files());
  names.insert(names.end(), {"config.json", kAdaptedConfigFile});
  for (const auto& [name, content] : added_files_) names.push_back(name);
  return names;
}

}  // namespace quadriga
