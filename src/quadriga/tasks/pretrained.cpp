#include "quadriga/tasks/pretrained.h"

#include "quadriga/base/error.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

// Of the "quadriga" entry in config.json.
constexpr int64_t kExportFormat = 1;

}  // namespace

std::string architecture_of(const ModelConfig& config) {
  const Json names = config.json().value("architectures", Json());
  return names.is_array() && !names.empty() && names[0].is_string() ? names[0] : "";
}

void load_weights(const Model& model, c10::Device device, Weights& weights,
                  const std::function<bool(const std::string& name)>& is_new) {
  const auto stored_on = [&](c10::Device place) {
    model.allocate(place);
    NamedTensors stored = model.tensors();
    std::erase_if(stored, [&](const auto& named) { return is_new(named.first); });
    return stored;
  };
  weights.check_fit(stored_on(c10::kMeta));  // a wrong config must not get to ask for memory
  weights.load(stored_on(device));

  std::vector<std::string> fresh;
  for (const auto& [name, tensor] : model.tensors()) {
    if (is_new(name)) fresh.push_back(name);
  }
  if (!fresh.empty()) log::info(cat("New weights: ", join(fresh)));
  const std::vector<std::string> unused = weights.unused();
  if (!unused.empty()) log::info(cat("Not used from the checkpoint: ", join_some(unused, 16)));
}

Pretrained::Pretrained(const ModelFolders& folders)
    : config_(ModelConfig::load(folders.model)), tokenizer_(Tokenizer::load(folders.tokenizer)) {
  if (const int64_t format = remembered("format", kExportFormat); format > kExportFormat) {
    throw UserError(cat(config_.path().string(), ": the model has format ", format,
                        ", and this release reads up to ", kExportFormat),
                    "Upgrade Quadriga.");
  }
  for (const std::string& name : Tokenizer::file_names()) {
    const fs::path path = folders.tokenizer / name;
    if (fs::exists(path)) tokenizer_files_[name] = read_file(path);
  }
  // Or the export's own config would choose the class.
  if (folders.tokenizer != folders.model)
    set_tokenizer_setting("tokenizer_class", tokenizer_.class_name());
  if (tokenizer_.vocab_size() > config_.size("vocab_size")) {
    throw UserError(cat(folders.tokenizer.string(), ": the tokenizer has ",
                        counted(tokenizer_.vocab_size(), "token"), ", but the model has rows for ",
                        config_.size("vocab_size")),
                    "Use the model's own tokenizer, or resize its embeddings first.");
  }
}

void Pretrained::refuse_remembered(const std::string& key) const {
  throw UserError(cat(config_.path().string(), ": quadriga.", key, " has the wrong type"),
                  "Restore the file as it was saved.");
}

Identity Pretrained::identity() const {
  Hasher tokenizer;
  for (const auto& [name, bytes] : tokenizer_files_) tokenizer.add(name).add(bytes);
  return {{"model config", Hasher().add(config_.json().dump()).hex()},
          {"tokenizer", tokenizer.hex()}};
}

void Pretrained::set_tokenizer_setting(const std::string& key, const Json& value) {
  std::string& bytes = tokenizer_files_["tokenizer_config.json"];
  Json settings = bytes.empty() ? Json::object() : Json::parse(bytes);
  settings[key] = value;
  bytes = settings.dump(2) + "\n";
}

void Pretrained::save(const fs::path& folder, const Json& changes) const {
  for (const auto& [name, bytes] : tokenizer_files_) write_file(folder / name, bytes);
  Json config = config_.json();
  // They describe the checkpoint that the run started from.
  for (const char* stale : {"_name_or_path", "_num_labels", "num_labels", "finetuning_task",
                            "problem_type", "torch_dtype"}) {
    config.erase(stale);
  }
  config.update(changes);
  config["dtype"] = "float32";
  config["quadriga"]["format"] = kExportFormat;
  write_json(folder / "config.json", config);
}

std::vector<std::string> Pretrained::saved_files() const {
  std::vector<std::string> names = Tokenizer::file_names();
  names.emplace_back("config.json");
  return names;
}

}  // namespace quadriga
