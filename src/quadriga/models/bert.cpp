#include "quadriga/models/families.h"

namespace quadriga {

EncoderSpec describe_bert(const ModelConfig& config) {
  config.require("position_embedding_type", "absolute");
  const double dropout = config.probability("hidden_dropout_prob", 0.1);
  return {
      .vocabulary = config.size("vocab_size"),
      .positions = config.size("max_position_embeddings", 512),
      .token_types = config.size("type_vocab_size", 2),
      .padding_word = config.integer("pad_token_id", 0),
      .width = config.size("hidden_size", 768),
      .inner_width = config.size("intermediate_size", 3072),
      .layers = config.size("num_hidden_layers", 12),
      .heads = config.size("num_attention_heads", 12),
      .activation = activation_in(config, "hidden_act"),
      .norm_epsilon = config.number("layer_norm_eps", 1e-12),
      .dropout = dropout,
      .attention_weights_dropout = config.probability("attention_probs_dropout_prob", 0.1),
      .attention_output_dropout = dropout,
      .head_dropout = config.probability("classifier_dropout", dropout),
      .names = {.prefix = "bert",
                .layers = "encoder.layer",
                .query = "attention.self.query",
                .key = "attention.self.key",
                .value = "attention.self.value",
                .attention_output = "attention.output.dense",
                .attention_norm = "attention.output.LayerNorm",
                .expand = "intermediate.dense",
                .contract = "output.dense",
                .output_norm = "output.LayerNorm"},
  };
}

}  // namespace quadriga
