#include "quadriga/models/families.h"

namespace quadriga {

// RoBERTa and XLM-RoBERTa are BERT with positions that start after the padding token's id.
EncoderSpec describe_roberta(const ModelConfig& config) {
  EncoderSpec spec = describe_bert(config);
  spec.padding_word = config.integer("pad_token_id", 1);
  spec.first_position = spec.padding_word + 1;
  spec.names.prefix = "roberta";
  return spec;
}

}  // namespace quadriga
