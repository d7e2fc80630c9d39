#include "quadriga/tasks/adapter.h"

#include <cmath>
#include <map>
#include <set>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

using Names = std::vector<std::string>;

const std::string kDown = ".lora_A.weight";
const std::string kUp = ".lora_B.weight";
const std::string kAllLinear = "all-linear";

Json checked_config(const fs::path& folder) {
  const ModelConfig config = ModelConfig::read_file(folder / kAdapterConfigFile);
  config.require("peft_type", "LORA");
  config.require("bias", "none");
  for (const char* key : {"use_dora", "lora_bias", "use_qalora"}) config.require(key, false);
  for (const char* key : {"rank_pattern", "alpha_pattern"}) config.require(key, Json::object());
  for (const char* key : {"layer_replication", "alora_invocation_tokens", "arrow_config"}) {
    config.require(key, nullptr);
  }
  // The other ways change the base's weights too.
  if (config.json().value("init_lora_weights", Json()).is_string()) {
    config.require("init_lora_weights", "gaussian");
  }
  Json settings = config.json();
  settings.update({{"r", config.size("r", 8)},
                   {"lora_alpha", config.number("lora_alpha", 8)},
                   {"lora_dropout", config.probability("lora_dropout", 0)},
                   {"use_rslora", config.flag("use_rslora", false)}});
  return settings;
}

bool matches(const std::string& module, const std::string& target) {
  return target == kAllLinear || module == target || module.ends_with("." + target);
}

std::string last_part(const std::string& name) { return name.substr(name.rfind('.') + 1); }

}  // namespace

std::string without_adapter_prefix(const std::string& name) {
  return name.substr(name.starts_with(kAdapterPrefix) ? kAdapterPrefix.size() : 0);
}

std::optional<Adapter> Adapter::of(const TaskInputs& inputs, const Architecture& architecture) {
  const TuningOptions& asked = inputs.tuning;
  const std::string& model = inputs.model.model_name_or_path;
  if (!inputs.folders.adapter.empty()) {
    if (!asked.describes_adapter()) return Adapter(checked_config(inputs.folders.adapter), false);
    throw UserError(cat(model, " is an adapter already, and has its own --lora settings"),
                    "Leave them out to train it further, or name its base to start another.");
  }
  if (!asked.use_peft && !asked.describes_adapter()) {
    if (!asked.merge_lora) return std::nullopt;
    throw UserError("--merge_lora is given, and there is no adapter", "Give --lora_r too.");
  }
  const bool is_folder = fs::is_directory(model);
  const std::string& revision = inputs.model.hub.model_revision;
  Adapter adapter(
      {{"peft_type", "LORA"},
       {"base_model_name_or_path", is_folder ? fs::canonical(model).string() : model},
       {"revision", is_folder || revision == HubOptions().model_revision ? Json() : Json(revision)},
       {"r", asked.lora_r.value_or(8)},
       {"lora_alpha", asked.lora_alpha.value_or(8)},
       {"lora_dropout", asked.lora_dropout.value_or(0)},
       {"use_rslora", false},
       {"target_modules",
        asked.lora_target_modules.empty() ? architecture.lora_targets : asked.lora_target_modules},
       {"fan_in_fan_out", architecture.first().transposed},
       {"bias", "none"},
       {"inference_mode", true}},
      true);
  adapter.skips_encoder_ = asked.freeze_encoder;
  return adapter;
}

Adapter::Adapter(Json config, bool is_new) : config_(std::move(config)), is_new_(is_new) {
  const int64_t rank = config_.at("r");
  const double divisor = config_.at("use_rslora") ? std::sqrt(rank) : static_cast<double>(rank);
  low_rank_ = {rank, config_.at("lora_alpha").get<double>() / divisor, config_.at("lora_dropout")};
}

bool Adapter::is_in_head(const std::string& name) const {
  return std::ranges::any_of(config_.at("modules_to_save"), [&](const Json& module) {
    return module.is_string() &&
           cat(".", name, ".").contains(cat(".", module.get<std::string>(), "."));
  });
}

Names Adapter::choose_modules(const Model& model) const {
  Names all;
  std::set<std::string> kinds{kAllLinear};
  for (size_t block = skips_encoder_ ? model.encoder_blocks : 0; block < model.blocks.size();
       ++block) {
    for (const Linear* linear : model.blocks[block]->linears()) {
      for (const Linear::Module& module : linear->modules()) {
        if (is_in_head(module.name)) continue;
        all.push_back(module.name);
        kinds.insert(last_part(module.name));
      }
    }
  }
  const Names targets = config_.at("target_modules");
  for (const std::string& target : targets) {
    if (std::ranges::any_of(all, [&](const auto& name) { return matches(name, target); })) continue;
    throw UserError(
        cat("--lora_target_modules: there is no linear layer ", quote(target), " to adapt"),
        cat("Choose from: ", join({kinds.begin(), kinds.end()}), "."));
  }
  std::erase_if(all, [&](const std::string& name) {
    return std::ranges::none_of(targets, [&](const auto& target) { return matches(name, target); });
  });
  return all;
}

std::map<std::string, Initial> Adapter::attach(const Model& model, const Weights& weights,
                                               const std::string& peft_task,
                                               const Names& head_modules) {
  config_["task_type"] = peft_task;
  Json& saved = config_["modules_to_save"];
  if (!saved.is_array()) saved = Json::array();
  for (const std::string& module : head_modules) {
    if (!std::ranges::contains(saved, Json(module))) saved.push_back(module);
  }
  for (Parameter* parameter : model.parameters()) {
    const std::string& name = parameter->parts().front().name;
    if (is_in_head(name)) continue;
    // peft stores an embedding table that it has resized, which must then be stored again.
    const bool is_stored = weights.shape(kAdapterPrefix + name).has_value();
    parameter->set_role(is_stored ? Parameter::Role::kFrozen : Parameter::Role::kBase);
  }

  const Names chosen = is_new_ ? choose_modules(model) : Names();
  const Json& targets = config_["target_modules"];
  if (is_new_ && (skips_encoder_ || std::ranges::contains(targets, Json(kAllLinear)))) {
    config_["target_modules"] = chosen;
  }
  std::map<std::string, Initial> fresh;
  for (const auto& block : model.blocks) {
    for (Linear* linear : block->linears()) {
      for (const auto& [name, outputs] : linear->modules()) {
        const bool adapted =
            is_new_ ? std::ranges::contains(chosen, name) : weights.shape(name + kDown).has_value();
        if (!adapted) continue;
        linear->adapt(name, low_rank_);
        if (!is_new_) continue;
        // As peft draws them, so that the adapter starts by adding nothing.
        fresh[name + kDown] = Initial::uniform(1 / std::sqrt(linear->weight().shape()[1]));
        fresh[name + kUp] = Initial::zeros();
      }
    }
  }
  return fresh;
}

std::string Adapter::description() const {
  return cat(low_rank_.rank, " with scale ", low_rank_.scale, " and dropout ", low_rank_.dropout);
}

LazyTensors Adapter::merged(const LazyTensors& tensors, const std::map<std::string, Base>& base,
                            const Weights& weights) const {
  std::map<std::string, std::function<at::Tensor()>> values;
  for (const LazyTensor& tensor : tensors)
    values[without_adapter_prefix(tensor.name)] = tensor.values;
  LazyTensors all;
  for (LazyTensor tensor : tensors) {
    const std::string name = tensor.name = without_adapter_prefix(tensor.name);
    if (name.ends_with(kDown) || name.ends_with(kUp)) continue;
    if (tensor.type != at::kFloat) {  // the model holds this part of the base in 16 bits
      tensor.type = at::kFloat;
      tensor.values = [name, &weights] { return weights.read(name); };
    }
    const std::string module = name.substr(0, name.rfind('.'));
    if (base.contains(name) && name.ends_with(".weight") && values.contains(module + kDown)) {
      tensor.values = [plain = tensor.values, up = values.at(module + kUp),
                       down = values.at(module + kDown), transposed = base.at(name).transposed,
                       scale = low_rank_.scale] {
        const at::Tensor change = up().cpu().mm(down().cpu());
        return plain().cpu().add(transposed ? change.t() : change, scale);
      };
    }
    all.push_back(std::move(tensor));
  }
  return all;
}

}  // namespace quadriga
