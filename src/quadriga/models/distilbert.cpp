#include "quadriga/models/families.h"

namespace quadriga {

// No token types, and no dropout after the attention's output. Sinusoidal positions are only a
// way to fill the table, which the checkpoint holds like any other.
Architecture describe_distilbert(const ModelConfig& config) {
  const int64_t width = config.size("dim", 768);
  const double dropout = config.probability("dropout", 0.1);
  return {
      .prefix = "distilbert",
      .vocabulary = config.size("vocab_size"),
      .padding_word = config.integer("pad_token_id", 0),
      .words = "distilbert.embeddings.word_embeddings",
      .encoder =
          StackSpec{
              .width = width,
              .inner_width = config.size("hidden_dim", 3072),
              .layers = layers_in(config, "n_layers", 6),
              .positions = PositionSpec{.name = "distilbert.embeddings.position_embeddings",
                                        .longest = config.size("max_position_embeddings", 512)},
              .attention = even_heads(config, width, config.size("n_heads", 12)),
              .activation = activation_in(config, "activation", "gelu"),
              .norm = {.epsilon = 1e-12},
              .dropout = {.embeddings = dropout,
                          .attention_weights = config.probability("attention_dropout", 0.1),
                          .feed_forward = dropout},
              .names = {.embeddings = "distilbert.embeddings",
                        .embeddings_norm = "distilbert.embeddings.LayerNorm",
                        .layers = "distilbert.transformer.layer",
                        .self = {{"attention.q_lin", "attention.k_lin", "attention.v_lin"},
                                 "attention.out_lin",
                                 "sa_layer_norm"},
                        .expand = {"ffn.lin1"},
                        .contract = "ffn.lin2",
                        .feed_forward_norm = "output_layer_norm"},
          },
      .tagger_dropout = dropout,
      .classifier = ClassifierSpec{.hidden = "pre_classifier",
                                   .output = "classifier",
                                   .relu = true,
                                   .dropout = config.probability("seq_classif_dropout", 0.2)},
      .initial_deviation = config.number("initializer_range", 0.02),
      .lora_targets = {"q_lin", "v_lin"},
  };
}

}  // namespace quadriga
