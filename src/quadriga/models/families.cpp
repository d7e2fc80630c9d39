#include "quadriga/models/families.h"

#include <cmath>
#include <map>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

constexpr int64_t kMostLayers = 1024;
// Past any real width, so that a damaged config meets the weights' shapes before it takes memory.
constexpr int64_t kMostFrequencies = 1 << 20;

template <class Meaning>
Meaning look_up(const std::map<std::string, Meaning>& known, const ModelConfig& config,
                const std::string& key, const std::string& name) {
  if (const auto found = known.find(name); found != known.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(known.size());
  for (const auto& entry : known) names.push_back(entry.first);
  throw UserError(cat(config.path().string(), ": ", key, " ", quote(name), " is not implemented"),
                  cat("Choose a model with one of: ", join(names), "."));
}

}  // namespace

Architecture describe_model(const ModelConfig& config) {
  struct Family {
    const char* class_stem;
    const char* language_suffix;
    Architecture (*describe)(const ModelConfig&);
  };
  static const std::map<std::string, Family> families{
      {"bart", {"Bart", "ForConditionalGeneration", describe_bart}},
      {"bert", {"Bert", "", describe_bert}},
      {"distilbert", {"DistilBert", "", describe_distilbert}},
      {"gpt2", {"GPT2", "LMHeadModel", describe_gpt2}},
      {"layoutlm", {"LayoutLM", "", describe_layoutlm}},
      {"layoutlmv2", {"LayoutLMv2", "", describe_layoutlmv2}},
      {"layoutxlm", {"LayoutLMv2", "", describe_layoutlmv2}},
      {"llama", {"Llama", "ForCausalLM", describe_llama}},
      {"m2m_100", {"M2M100", "ForConditionalGeneration", describe_m2m100}},
      {"marian", {"Marian", "MTModel", describe_marian}},
      {"mbart", {"MBart", "ForConditionalGeneration", describe_mbart}},
      {"mistral", {"Mistral", "ForCausalLM", describe_mistral}},
      {"mt5", {"MT5", "ForConditionalGeneration", describe_t5}},
      {"qwen2", {"Qwen2", "ForCausalLM", describe_qwen2}},
      {"qwen3", {"Qwen3", "ForCausalLM", describe_qwen3}},
      {"roberta", {"Roberta", "", describe_roberta}},
      {"t5", {"T5", "ForConditionalGeneration", describe_t5}},
      {"xlm-roberta", {"XLMRoberta", "", describe_roberta}},
  };
  const Family family = look_up(families, config, "model_type", config.text("model_type"));
  config.require("add_cross_attention", false);
  config.require("pruned_heads", Json::object());
  config.require("quantization_config", nullptr);
  config.require("auto_map", nullptr);  // names code of the model's own
  Architecture model = family.describe(config);
  if (model.encoder) config.require("is_decoder", false);
  config.require("is_causal", !model.encoder);
  model.class_stem = family.class_stem;
  model.language_class = model.class_stem + family.language_suffix;

  const StackSpec& stack = model.first();
  expect_of(config, stack.positions.first >= 0 && stack.positions.longest > 0,
            "pad_token_id leaves no positions");
  expect_of(config, stack.norm.epsilon >= 0, "the norms' epsilon is negative");
  return model;
}

Activation activation_named(const ModelConfig& config, const std::string& key,
                            const std::string& name) {
  static const std::map<std::string, Activation> activations{
      {"gelu", Activation::kGelu},
      {"gelu_new", Activation::kGeluTanh},
      {"gelu_pytorch_tanh", Activation::kGeluTanh},
      {"relu", Activation::kRelu},
      {"silu", Activation::kSilu},
      {"swish", Activation::kSilu},
  };
  return look_up(activations, config, key, name);
}

Activation activation_in(const ModelConfig& config, const std::string& key,
                         const std::string& fallback) {
  return activation_named(config, key, config.text(key, fallback));
}

AttentionForm even_heads(const ModelConfig& config, int64_t width, int64_t heads) {
  expect_of(config, width % heads == 0,
            cat("a width of ", width, " does not divide among ", heads, " heads"));
  const int64_t size = width / heads;
  return {heads, heads, size, 1 / std::sqrt(size)};
}

std::vector<float> falling_frequencies(int64_t count, double base, int64_t steps) {
  std::vector<float> frequencies(std::min(count, kMostFrequencies));
  for (size_t i = 0; i < frequencies.size(); ++i) {
    frequencies[i] =
        static_cast<float>(std::pow(base, -static_cast<double>(i) / static_cast<double>(steps)));
  }
  return frequencies;
}

int64_t layers_in(const ModelConfig& config, const std::string& key, int64_t fallback) {
  const int64_t layers = config.size(key, fallback);
  expect_of(config, layers <= kMostLayers, cat(layers, " layers; the limit is ", kMostLayers));
  return layers;
}

void expect_of(const ModelConfig& config, bool holds, const std::string& fault) {
  if (holds) return;
  throw UserError(cat(config.path().string(), ": ", fault),
                  "Restore the config.json that belongs to these weights.");
}

}  // namespace quadriga
