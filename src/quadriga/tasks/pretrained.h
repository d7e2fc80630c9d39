#pragma once

#include <map>
#include <string>

#include "quadriga/tasks/model_weights.h"
#include "quadriga/text/tokenizer.h"

namespace quadriga {

// Where transformers keeps the chat template for conversations with tools, if it has its own.
inline const std::string kToolTemplateFile = "additional_chat_templates/tool_use.jinja";

// The model's config.json or, under an adapter that Quadriga trained, the adapter's.
ModelConfig config_in(const ModelFolders& folders);

// The class that a checkpoint was saved from, such as "BertForMaskedLM"; empty if it does not say.
std::string class_of(const ModelConfig& config);

// The config, tokenizer and weights that a run starts from, and that its export carries on.
class Pretrained {
 public:
  // `as` takes the place of the checkpoint's config, for a model that is to become another kind.
  explicit Pretrained(const TaskInputs& inputs, ModelWeights::SideFile side_file = {},
                      const std::optional<ModelConfig>& as = {});

  const ModelConfig& config() const { return config_; }
  const Architecture& architecture() const { return architecture_; }
  const Tokenizer& tokenizer() const { return tokenizer_; }
  ModelWeights& weights() { return weights_; }
  const ModelWeights& weights() const { return weights_; }

  // How the model's input is prepared, if Quadriga trained it: the "quadriga" entry of its config.
  template <class T>
  T remembered(const std::string& key, const T& fallback) const {
    try {
      return config_.json().value("quadriga", Json::object()).value(key, fallback);
    } catch (const Json::exception&) {
      refuse_remembered(key);
    }
  }

  // A UserError if the model has no row for one of them. `place` names the text.
  void check_ids(const std::vector<int32_t>& ids, const std::string& place) const;

  // The Jinja sources by name, such as "default" and "tool_use". Empty if there are none.
  Json chat_templates() const;

  // But for that of the weights.
  Identity identity() const;

  // Changes to what is saved: entries of config.json, and of tokenizer_config.json, and whole
  // files.
  void change_config(const Json& changes) { config_changes_.update(changes); }
  // The class to save as, and what remembered() is to give. These settings, by their options'
  // names, are part of the identity from then on.
  void remember(const Json& settings, const std::string& model_class);
  void set_tokenizer_setting(const std::string& key, const Json& value);
  void set_chat_template(const fs::path& file);
  void add_file(const std::string& name, const Json& content) { added_files_[name] = content; }

  void save(const LazyTensors& weights, const fs::path& folder, bool is_export) const;
  std::vector<std::string> saved_files() const;

 private:
  [[noreturn]] void refuse_remembered(const std::string& key) const;
  void check(const TaskInputs& inputs) const;
  Json tokenizer_settings() const;
  void save_templates(const fs::path& folder) const;

  ModelConfig config_;
  Architecture architecture_;
  Tokenizer tokenizer_;
  ModelWeights weights_;
  std::map<std::string, std::string> tokenizer_files_;  // their bytes, by name
  std::map<std::string, std::string> templates_;        // for chat, from files of their own, by use
  Identity settings_;
  Json config_changes_ = Json::object();
  std::map<std::string, Json> added_files_;
};

// A task on a model from the hub or a folder.
class PretrainedTask : public Task {
 public:
  explicit PretrainedTask(std::shared_ptr<const Pretrained> pretrained)
      : pretrained_(std::move(pretrained)) {}

  const Tokenizer& tokenizer() const { return pretrained_->tokenizer(); }
  const Architecture& architecture() const { return pretrained_->architecture(); }

  void start(const std::string& name, const at::Tensor& tensor) const final {
    pretrained_->weights().start(name, tensor);
  }
  Identity start_identity() const final { return pretrained_->weights().identity(); }
  void save(const LazyTensors& weights, const fs::path& folder) const final {
    pretrained_->save(weights, folder, false);
  }
  void save_export(const LazyTensors& weights, const fs::path& folder) const final {
    pretrained_->save(weights, folder, true);
  }
  std::vector<std::string> saved_files() const final { return pretrained_->saved_files(); }

 private:
  std::shared_ptr<const Pretrained> pretrained_;
};

}  // namespace quadriga
