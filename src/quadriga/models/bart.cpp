// BART, and its relatives: they differ in their norms and their positions.

#include <cmath>

#include "quadriga/models/families.h"

namespace quadriga {
namespace {

// What transformers takes when a config does not say.
struct BartDefaults {
  const char* activation = "gelu";
  double attention_dropout = 0;
  double layer_dropout = 0;
  bool scales_words = false;
  int64_t padding_word = 1;
};

AttentionNames attention_names(const std::string& module) {
  return {{module + ".q_proj", module + ".k_proj", module + ".v_proj"},
          module + ".out_proj",
          module + "_layer_norm"};
}

// `side` is "encoder" or "decoder".
StackSpec describe_stack(const ModelConfig& config, const std::string& side,
                         const BartDefaults& usual) {
  const std::string name = "model." + side;
  const int64_t width = config.size("d_model", 1024);
  const double dropout = config.probability("dropout", 0.1);
  return {
      .width = width,
      .inner_width = config.size(side + "_ffn_dim", 4096),
      .layers = layers_in(config, side + "_layers", 12),
      .positions = PositionSpec{.name = name + ".embed_positions",
                                .longest = config.size("max_position_embeddings", 1024),
                                .first = 2},
      .word_scale = config.flag("scale_embedding", usual.scales_words) ? std::sqrt(width) : 1,
      .attention = even_heads(config, width, config.size(side + "_attention_heads", 16)),
      .activation = activation_in(config, "activation_function", usual.activation),
      .norm = {.epsilon = 1e-5},
      .dropout = {.embeddings = dropout,
                  .attention_weights =
                      config.probability("attention_dropout", usual.attention_dropout),
                  .attention_output = dropout,
                  .activation = config.probability("activation_dropout", 0),
                  .feed_forward = dropout,
                  .layer = config.probability(side + "_layerdrop", usual.layer_dropout)},
      .names = {.embeddings = name,
                .embeddings_norm = name + ".layernorm_embedding",
                .layers = name + ".layers",
                .self = attention_names("self_attn"),
                .expand = {"fc1"},
                .contract = "fc2",
                .feed_forward_norm = "final_layer_norm"},
  };
}

// `adjust` makes each of BART's stacks the relative's.
template <class Adjust>
Architecture describe(const ModelConfig& config, const BartDefaults& usual, const Adjust& adjust) {
  config.require("tie_word_embeddings", true);
  config.require("is_encoder_decoder", true);
  StackSpec encoder = describe_stack(config, "encoder", usual);
  StackSpec decoder = describe_stack(config, "decoder", usual);
  decoder.attention.causal = true;
  decoder.names.cross = attention_names("encoder_attn");
  adjust(encoder);
  adjust(decoder);
  const double head_dropout = config.probability("classifier_dropout", 0);
  return {
      .prefix = "model",
      .vocabulary = config.size("vocab_size"),
      .padding_word = config.integer("pad_token_id", usual.padding_word),
      .words = "model.shared",
      .other_words = {"model.encoder.embed_tokens", "model.decoder.embed_tokens"},
      .encoder = encoder,
      .decoder = decoder,
      .output = "lm_head",
      .output_bias = "final_logits_bias",
      .classifier = ClassifierSpec{.hidden = "classification_head.dense",
                                   .output = "classification_head.out_proj",
                                   .input_dropout = head_dropout,
                                   .dropout = head_dropout},
      .initial_deviation = config.number("init_std", 0.02),
      .lora_targets = {"q_proj", "v_proj"},
  };
}

void put_norms_first(StackSpec& stack) {
  stack.norm_first = true;
  stack.names.final_norm = stack.names.embeddings + ".layer_norm";
}

// Frequencies fall from 1 to 1 / 10,000 in `steps`.
void use_sinusoids(const ModelConfig& config, StackSpec& stack, int64_t first, int64_t steps) {
  expect_of(config, stack.width % 2 == 0 && steps > 0, "d_model must be even, and over 2");
  stack.names.embeddings_norm.clear();
  stack.positions = {.kind = PositionSpec::Kind::kSinusoids,
                     .longest = stack.positions.longest,
                     .first = first,
                     .frequencies = falling_frequencies(stack.width / 2, 10000, steps)};
}

}  // namespace

Architecture describe_bart(const ModelConfig& config) {
  return describe(config, {}, [](StackSpec&) {});
}

Architecture describe_mbart(const ModelConfig& config) {
  Architecture model = describe(config, {}, put_norms_first);
  model.starts_with_last = true;
  return model;
}

Architecture describe_marian(const ModelConfig& config) {
  config.require("share_encoder_decoder_embeddings", true);
  Architecture model = describe(config, {.padding_word = 58100}, [&](StackSpec& stack) {
    use_sinusoids(config, stack, 0, stack.width / 2);
  });
  model.classifier = {};
  return model;
}

Architecture describe_m2m100(const ModelConfig& config) {
  Architecture model = describe(config, {"relu", 0.1, 0.05, true}, [&](StackSpec& stack) {
    put_norms_first(stack);
    use_sinusoids(config, stack, config.integer("pad_token_id", 1) + 1, stack.width / 2 - 1);
  });
  model.output_bias.clear();
  model.classifier = {};
  return model;
}

}  // namespace quadriga
