#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "quadriga/hub/config.h"
#include "quadriga/hub/weights.h"
#include "quadriga/nn/architecture.h"
#include "quadriga/nn/initial.h"
#include "quadriga/nn/model.h"
#include "quadriga/tasks/inputs.h"

namespace quadriga {

inline const std::string kAdapterConfigFile = "adapter_config.json";
inline const std::string kAdapterWeightsFile = "adapter_model.safetensors";
// An adapter's config.json. Under that name transformers would look for whole weights beside it.
inline const std::string kAdaptedConfigFile = "quadriga_config.json";

std::string without_adapter_prefix(const std::string& name);

// A LoRA adapter, as peft stores it.
class Adapter {
 public:
  // The one that the model folder holds, or a new one that the options ask for, or none.
  static std::optional<Adapter> of(const TaskInputs& inputs, const Architecture& architecture);

  // Adds its parameters to `model`, and makes all others base but those under `head_modules`.
  // Returns how those start that it has no values for.
  std::map<std::string, Initial> attach(const Model& model, const Weights& weights,
                                        const std::string& peft_task,
                                        const std::vector<std::string>& head_modules);

  const Json& config() const { return config_; }
  // What decides the result.
  std::string description() const;
  // Of all the model's `tensors`, those of the `base` with the adapter added in, and the head's.
  struct Base {
    bool transposed = false;
  };
  LazyTensors merged(const LazyTensors& tensors, const std::map<std::string, Base>& base,
                     const Weights& weights) const;

 private:
  Adapter(Json config, bool is_new);

  bool is_in_head(const std::string& name) const;
  std::vector<std::string> choose_modules(const Model& model) const;

  Json config_;
  bool is_new_;
  bool skips_encoder_ = false;
  LowRank low_rank_;
};

}  // namespace quadriga
