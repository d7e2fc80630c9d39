#include "quadriga/models/families.h"

namespace quadriga {

Architecture describe_bert_under(const ModelConfig& config, const std::string& prefix) {
  config.require("position_embedding_type", "absolute");
  const std::string embeddings = prefix + ".embeddings";
  const int64_t width = config.size("hidden_size", 768);
  const double dropout = config.probability("hidden_dropout_prob", 0.1);
  const double head_dropout = config.probability("classifier_dropout", dropout);
  return {
      .prefix = prefix,
      .vocabulary = config.size("vocab_size"),
      .padding_word = config.integer("pad_token_id", 0),
      .words = embeddings + ".word_embeddings",
      .encoder =
          StackSpec{
              .width = width,
              .inner_width = config.size("intermediate_size", 3072),
              .layers = layers_in(config, "num_hidden_layers", 12),
              .positions = PositionSpec{.name = embeddings + ".position_embeddings",
                                        .longest = config.size("max_position_embeddings", 512)},
              .token_types = config.size("type_vocab_size", 2),
              .attention = even_heads(config, width, config.size("num_attention_heads", 12)),
              .activation = activation_in(config, "hidden_act", "gelu"),
              .norm = {.epsilon = config.number("layer_norm_eps", 1e-12)},
              .dropout = {.embeddings = dropout,
                          .attention_weights =
                              config.probability("attention_probs_dropout_prob", 0.1),
                          .attention_output = dropout,
                          .feed_forward = dropout},
              .names = {.embeddings = embeddings,
                        .token_types = embeddings + ".token_type_embeddings",
                        .embeddings_norm = embeddings + ".LayerNorm",
                        .layers = prefix + ".encoder.layer",
                        .self = {{"attention.self.query", "attention.self.key",
                                  "attention.self.value"},
                                 "attention.output.dense",
                                 "attention.output.LayerNorm"},
                        .expand = {"intermediate.dense"},
                        .contract = "output.dense",
                        .feed_forward_norm = "output.LayerNorm"},
          },
      .tagger_dropout = head_dropout,
      .classifier =
          ClassifierSpec{
              .hidden = prefix + ".pooler.dense", .output = "classifier", .dropout = head_dropout},
      .initial_deviation = config.number("initializer_range", 0.02),
      .lora_targets = {"query", "value"},
  };
}

Architecture describe_bert(const ModelConfig& config) {
  return describe_bert_under(config, "bert");
}

// RoBERTa and XLM-RoBERTa are BERT with positions that start after the padding token's id.
Architecture describe_roberta(const ModelConfig& config) {
  Architecture model = describe_bert_under(config, "roberta");
  model.padding_word = config.integer("pad_token_id", 1);
  PositionSpec& positions = model.encoder->positions;
  positions.first = model.padding_word + 1;
  positions.longest -= positions.first;
  model.classifier = {.hidden = "classifier.dense",
                      .output = "classifier.out_proj",
                      .input_dropout = model.tagger_dropout,
                      .dropout = model.tagger_dropout};
  return model;
}

}  // namespace quadriga
