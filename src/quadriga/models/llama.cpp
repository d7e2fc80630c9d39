// Llama (SmolLM2 is one), Mistral, Qwen2 and Qwen3.

#include <cmath>

#include "quadriga/base/strings.h"
#include "quadriga/models/families.h"

namespace quadriga {
namespace {

// What transformers takes when a config does not say.
struct LlamaDefaults {
  int64_t positions;
  std::optional<int64_t> key_heads, head_size;
};

Architecture describe(const ModelConfig& config, const LlamaDefaults& usual,
                      const StackSpec::Biases& biases) {
  const int64_t width = config.size("hidden_size");
  const int64_t heads = config.size("num_attention_heads", 32);
  const bool says_key_heads = config.json().contains("num_key_value_heads");
  const int64_t key_heads =
      config.size("num_key_value_heads", says_key_heads ? heads : usual.key_heads.value_or(heads));
  const int64_t size = config.size("head_dim", usual.head_size.value_or(width / heads));
  expect_of(config, heads % key_heads == 0,
            cat(heads, " heads do not divide among ", key_heads, " key-value heads"));
  return {
      .prefix = "model",
      .vocabulary = config.size("vocab_size"),
      .padding_word = config.integer("pad_token_id", kNoPaddingRow),
      .words = "model.embed_tokens",
      .decoder =
          StackSpec{
              .width = width,
              .inner_width = config.size("intermediate_size"),
              .layers = layers_in(config, "num_hidden_layers", 32),
              .positions = rotary_positions(
                  config, size, config.size("max_position_embeddings", usual.positions)),
              .attention = {heads, key_heads, size, 1 / std::sqrt(size), true},
              .activation = activation_in(config, "hidden_act", "silu"),
              .norm = {.rms = true, .epsilon = config.number("rms_norm_eps", 1e-6)},
              .norm_first = true,
              .biases = biases,
              .dropout = {.attention_weights = config.probability("attention_dropout", 0)},
              .names = {.embeddings = "model",
                        .layers = "model.layers",
                        .self = {{"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"},
                                 "self_attn.o_proj",
                                 "input_layernorm"},
                        .expand = {"mlp.gate_proj", "mlp.up_proj"},
                        .contract = "mlp.down_proj",
                        .feed_forward_norm = "post_attention_layernorm",
                        .final_norm = "model.norm"},
          },
      .output = "lm_head",
      .ties_output = config.flag("tie_word_embeddings", false),
      .classifier = ClassifierSpec{.output = "score", .biased = false},
      .initial_deviation = config.number("initializer_range", 0.02),
      .lora_targets = {"q_proj", "v_proj"},
  };
}

// A null means that there is none, and an absent key 4,096.
int64_t window_in(const ModelConfig& config) {
  return config.size("sliding_window", config.json().contains("sliding_window") ? 0 : 4096);
}

Architecture with_qwen_windows(const ModelConfig& config, Architecture model) {
  StackSpec& stack = *model.decoder;
  const int64_t window = config.flag("use_sliding_window", false) ? window_in(config) : 0;
  const Json kinds = config.json().value("layer_types", Json());
  expect_of(config, kinds.is_null() || (kinds.is_array() && std::ssize(kinds) == stack.layers),
            "layer_types must have an entry for each layer");
  for (int64_t layer = 0; layer < stack.layers; ++layer) {
    bool slides = layer >= config.integer("max_window_layers", 28);
    if (!kinds.is_null()) {
      slides = kinds[layer] == "sliding_attention";
      expect_of(config, slides || kinds[layer] == "full_attention",
                cat("layer_types: ", quote(kinds[layer].dump()), " is not implemented"));
    }
    stack.windows.push_back(slides ? window : 0);
  }
  return model;
}

}  // namespace

Architecture describe_llama(const ModelConfig& config) {
  const bool biased = config.flag("attention_bias", false);
  return describe(config, {2048}, {biased, biased, config.flag("mlp_bias", false)});
}

Architecture describe_mistral(const ModelConfig& config) {
  config.require("layer_types", nullptr);
  Architecture model = describe(config, {131072, 8}, {false, false, false});
  model.decoder->attention.window = window_in(config);
  return model;
}

Architecture describe_qwen2(const ModelConfig& config) {
  return with_qwen_windows(config, describe(config, {32768, 32}, {true, false, false}));
}

Architecture describe_qwen3(const ModelConfig& config) {
  const bool biased = config.flag("attention_bias", false);
  Architecture model = describe(config, {32768, 32, 128}, {biased, biased, false});
  model.decoder->names.self.query_norm = "self_attn.q_norm";
  model.decoder->names.self.key_norm = "self_attn.k_norm";
  return with_qwen_windows(config, std::move(model));
}

}  // namespace quadriga
