#pragma once

#include <functional>
#include <map>
#include <string>

#include "quadriga/hub/config.h"
#include "quadriga/hub/weights.h"
#include "quadriga/tasks/inputs.h"
#include "quadriga/tasks/task.h"
#include "quadriga/text/tokenizer.h"

namespace quadriga {

// The class that a checkpoint was saved from, such as "BertForMaskedLM"; empty if it does not say.
std::string architecture_of(const ModelConfig& config);

// Gives `model` its storage, and fills all but its new tensors from `weights`. Names what is new,
// and what the checkpoint holds that the model did not take.
void load_weights(const Model& model, c10::Device device, Weights& weights,
                  const std::function<bool(const std::string& name)>& is_new);

// The config and tokenizer that a run starts from, and that its export carries on.
class Pretrained {
 public:
  explicit Pretrained(const ModelFolders& folders);

  const ModelConfig& config() const { return config_; }
  const Tokenizer& tokenizer() const { return tokenizer_; }

  // How the model's input is prepared, if Quadriga trained it: the "quadriga" entry of its config.
  template <class T>
  T remembered(const std::string& key, const T& fallback) const {
    try {
      return config_.json().value("quadriga", Json::object()).value(key, fallback);
    } catch (const Json::exception&) {
      refuse_remembered(key);
    }
  }

  Identity identity() const;

  // Writes the tokenizer's files, and config.json with each entry of `changes` replaced.
  void save(const fs::path& folder, const Json& changes) const;
  std::vector<std::string> saved_files() const;

  // A change to the tokenizer_config.json that is saved.
  void set_tokenizer_setting(const std::string& key, const Json& value);

 private:
  [[noreturn]] void refuse_remembered(const std::string& key) const;

  ModelConfig config_;
  Tokenizer tokenizer_;
  std::map<std::string, std::string> tokenizer_files_;  // their bytes, by name
};

}  // namespace quadriga
