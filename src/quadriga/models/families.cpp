#include "quadriga/models/families.h"

#include <map>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

constexpr int64_t kMostLayers = 1024;

template <class Meaning>
const Meaning& look_up(const std::map<std::string, Meaning>& known, const ModelConfig& config,
                       const std::string& key, const std::string& name) {
  if (const auto found = known.find(name); found != known.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(known.size());
  for (const auto& entry : known) names.push_back(entry.first);
  throw UserError(cat(config.path().string(), ": ", key, " ", quote(name), " is not implemented"),
                  cat("Choose a model with one of: ", join(names), "."));
}

}  // namespace

const EncoderFamily& encoder_family(const ModelConfig& config) {
  static const std::map<std::string, EncoderFamily> families{
      {"bert", {"Bert", describe_bert}},
      {"distilbert", {"DistilBert", describe_distilbert}},
      {"roberta", {"Roberta", describe_roberta}},
      {"xlm-roberta", {"XLMRoberta", describe_roberta}},
  };
  return look_up(families, config, "model_type", config.text("model_type"));
}

Activation activation_in(const ModelConfig& config, const std::string& key) {
  static const std::map<std::string, Activation> activations{
      {"gelu", Activation::kGelu},
      {"gelu_new", Activation::kGeluTanh},
      {"gelu_pytorch_tanh", Activation::kGeluTanh},
      {"relu", Activation::kRelu},
      {"silu", Activation::kSilu},
      {"swish", Activation::kSilu},
  };
  return look_up(activations, config, key, config.text(key, "gelu"));
}

EncoderSpec encoder_spec(const ModelConfig& config) {
  const EncoderFamily& family = encoder_family(config);
  config.require("is_decoder", false);
  config.require("add_cross_attention", false);
  config.require("pruned_heads", Json::object());
  config.require("quantization_config", nullptr);
  config.require("auto_map", nullptr);  // names code of the model's own
  EncoderSpec spec = family.describe(config);
  spec.initial_deviation = config.number("initializer_range", 0.02);

  const auto expect = [&](bool holds, const std::string& fault) {
    if (holds) return;
    throw UserError(cat(config.path().string(), ": ", fault),
                    "Restore the config.json that belongs to these weights.");
  };
  expect(spec.width % spec.heads == 0,
         cat("a width of ", spec.width, " does not divide among ", spec.heads, " heads"));
  expect(spec.layers <= kMostLayers, cat(spec.layers, " layers; the limit is ", kMostLayers));
  expect(spec.first_position >= 0 && spec.longest_sequence() > 0,
         "pad_token_id leaves no positions");
  expect(spec.norm_epsilon >= 0, "layer_norm_eps is negative");
  return spec;
}

}  // namespace quadriga
