// T5 1.0 and 1.1, Flan-T5 and mT5.

#include <cmath>

#include "quadriga/base/strings.h"
#include "quadriga/models/families.h"

namespace quadriga {
namespace {

// The model has no limit of its own. This is where attention's memory would need a plan.
constexpr int64_t kLongest = 1 << 15;

AttentionNames attention_names(int sublayer, const std::string& kind) {
  const std::string module = cat("layer.", sublayer, ".", kind);
  return {{module + ".q", module + ".k", module + ".v"},
          module + ".o",
          cat("layer.", sublayer, ".layer_norm")};
}

StackSpec describe_stack(const ModelConfig& config, bool is_decoder, bool is_mt5) {
  const std::string name = is_decoder ? "decoder" : "encoder";
  const std::string last = is_decoder ? "layer.2." : "layer.1.";
  const std::string dense = last + "DenseReluDense.";
  const std::string kind = config.text("feed_forward_proj", is_mt5 ? "gated-gelu" : "relu");
  const bool gated = config.flag("is_gated_act", kind.starts_with("gated-"));
  const std::string function = kind == "gated-gelu" ? "gelu_new" : kind.substr(kind.rfind('-') + 1);
  const int64_t layers = layers_in(config, "num_layers", is_mt5 ? 8 : 6);
  const int64_t heads = config.size("num_heads", is_mt5 ? 6 : 8);
  const int64_t buckets = config.size("relative_attention_num_buckets", 32);
  const int64_t farthest = config.size("relative_attention_max_distance", 128);
  expect_of(config, buckets >= 4 && farthest > buckets / 2 && farthest <= kLongest,
            "relative_attention_num_buckets and relative_attention_max_distance do not fit");
  const double dropout = config.probability("dropout_rate", 0.1);
  return {
      .width = config.size("d_model", 512),
      .inner_width = config.size("d_ff", is_mt5 ? 1024 : 2048),
      .layers = is_decoder ? layers_in(config, "num_decoder_layers", layers) : layers,
      .positions =
          PositionSpec{.kind = PositionSpec::Kind::kDistances,
                       .name = name + ".block.0.layer.0.SelfAttention.relative_attention_bias",
                       .longest = kLongest,
                       .buckets = buckets,
                       .farthest = farthest},
      .attention = {heads, heads, config.size("d_kv", 64), 1, is_decoder},
      .activation =
          activation_named(config, "feed_forward_proj", config.text("dense_act_fn", function)),
      .norm = {.rms = true, .epsilon = config.number("layer_norm_epsilon", 1e-6)},
      .norm_first = true,
      .biases = {false, false, false},
      .dropout = {dropout, dropout, dropout, dropout, dropout, 0, dropout},
      .names = {.embeddings = name,
                .layers = name + ".block",
                .self = attention_names(0, "SelfAttention"),
                .cross = is_decoder ? attention_names(1, "EncDecAttention") : AttentionNames(),
                .expand =
                    gated ? std::vector{dense + "wi_0", dense + "wi_1"} : std::vector{dense + "wi"},
                .contract = dense + "wo",
                .feed_forward_norm = last + "layer_norm",
                .final_norm = name + ".final_layer_norm"},
  };
}

}  // namespace

Architecture describe_t5(const ModelConfig& config) {
  config.require("is_encoder_decoder", true);
  const bool is_mt5 = config.text("model_type") == "mt5";
  const bool tied = config.flag("tie_word_embeddings", true);
  StackSpec decoder = describe_stack(config, true, is_mt5);
  // transformers 5 saves every T5 as tied, and this key beside it.
  if (!is_mt5 && config.flag("scale_decoder_outputs", tied)) {
    decoder.output_scale = 1 / std::sqrt(decoder.width);
  }
  return {
      .vocabulary = config.size("vocab_size"),
      .words = "shared",
      .other_words = {"encoder.embed_tokens", "decoder.embed_tokens"},
      .encoder = describe_stack(config, false, is_mt5),
      .decoder = decoder,
      .output = "lm_head",
      .ties_output = tied,
      .overflows_fp16 = true,
      .lora_targets = {"q", "v"},
  };
}

}  // namespace quadriga
