#pragma once

#include <string>

#include "quadriga/hub/config.h"
#include "quadriga/nn/encoder.h"

namespace quadriga {

struct EncoderFamily {
  std::string class_stem;  // of its classes in transformers: "Bert" for BertForTokenClassification
  EncoderSpec (*describe)(const ModelConfig&);
};

// Both refuse by name a model type or a value that is not implemented.
const EncoderFamily& encoder_family(const ModelConfig& config);
EncoderSpec encoder_spec(const ModelConfig& config);

// For the families' own files.
EncoderSpec describe_bert(const ModelConfig& config);
EncoderSpec describe_roberta(const ModelConfig& config);
EncoderSpec describe_distilbert(const ModelConfig& config);
Activation activation_in(const ModelConfig& config, const std::string& key);

}  // namespace quadriga
