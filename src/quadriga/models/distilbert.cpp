#include "quadriga/models/families.h"

namespace quadriga {

// No token types, and no dropout after the attention's output. Sinusoidal positions are only a
// way to fill the table, which the checkpoint holds like any other.
EncoderSpec describe_distilbert(const ModelConfig& config) {
  const double dropout = config.probability("dropout", 0.1);
  return {
      .vocabulary = config.size("vocab_size"),
      .positions = config.size("max_position_embeddings", 512),
      .padding_word = config.integer("pad_token_id", 0),
      .width = config.size("dim", 768),
      .inner_width = config.size("hidden_dim", 3072),
      .layers = config.size("n_layers", 6),
      .heads = config.size("n_heads", 12),
      .activation = activation_in(config, "activation"),
      .norm_epsilon = 1e-12,
      .dropout = dropout,
      .attention_weights_dropout = config.probability("attention_dropout", 0.1),
      .head_dropout = dropout,
      .names = {.prefix = "distilbert",
                .layers = "transformer.layer",
                .query = "attention.q_lin",
                .key = "attention.k_lin",
                .value = "attention.v_lin",
                .attention_output = "attention.out_lin",
                .attention_norm = "sa_layer_norm",
                .expand = "ffn.lin1",
                .contract = "ffn.lin2",
                .output_norm = "output_layer_norm"},
  };
}

}  // namespace quadriga
