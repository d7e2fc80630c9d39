#include "quadriga/models/families.h"

namespace quadriga {

Architecture describe_gpt2(const ModelConfig& config) {
  const int64_t width = config.size("n_embd", 768);
  const double dropout = config.probability("resid_pdrop", 0.1);
  AttentionForm attention = even_heads(config, width, config.size("n_head", 12));
  attention.causal = true;
  if (!config.flag("scale_attn_weights", true)) attention.scale = 1;
  return {
      .prefix = "transformer",
      .vocabulary = config.size("vocab_size"),
      .words = "transformer.wte",
      .decoder =
          StackSpec{
              .width = width,
              .inner_width = config.size("n_inner", 4 * width),
              .layers = layers_in(config, "n_layer", 12),
              .positions = PositionSpec{.name = "transformer.wpe",
                                        .longest = config.size("n_positions", 1024)},
              .attention = attention,
              .scale_by_layer = config.flag("scale_attn_by_inverse_layer_idx", false),
              .activation = activation_in(config, "activation_function", "gelu_new"),
              .norm = {.epsilon = config.number("layer_norm_epsilon", 1e-5)},
              .norm_first = true,
              .transposed = true,
              .dropout = {.embeddings = config.probability("embd_pdrop", 0.1),
                          .attention_weights = config.probability("attn_pdrop", 0.1),
                          .attention_output = dropout,
                          .feed_forward = dropout},
              .names = {.embeddings = "transformer",
                        .layers = "transformer.h",
                        .self = {{"attn.c_attn"}, "attn.c_proj", "ln_1"},
                        .expand = {"mlp.c_fc"},
                        .contract = "mlp.c_proj",
                        .feed_forward_norm = "ln_2",
                        .final_norm = "transformer.ln_f"},
          },
      .output = "lm_head",
      .ties_output = config.flag("tie_word_embeddings", true),
      .classifier = ClassifierSpec{.output = "score", .biased = false},
      .initial_deviation = config.number("initializer_range", 0.02),
      .lora_targets = {"c_attn"},
  };
}

}  // namespace quadriga
