#pragma once

#include <string>

#include "quadriga/hub/config.h"
#include "quadriga/nn/architecture.h"

namespace quadriga {

// Refuses by name a model type or a value that is not implemented.
Architecture describe_model(const ModelConfig& config);

// For the families' own files.
Architecture describe_bert(const ModelConfig& config);
Architecture describe_bert_under(const ModelConfig& config, const std::string& prefix);
Architecture describe_roberta(const ModelConfig& config);
Architecture describe_distilbert(const ModelConfig& config);
Architecture describe_layoutlm(const ModelConfig& config);
Architecture describe_layoutlmv2(const ModelConfig& config);
Architecture describe_bart(const ModelConfig& config);
Architecture describe_mbart(const ModelConfig& config);
Architecture describe_marian(const ModelConfig& config);
Architecture describe_m2m100(const ModelConfig& config);
Architecture describe_t5(const ModelConfig& config);
Architecture describe_gpt2(const ModelConfig& config);
Architecture describe_llama(const ModelConfig& config);
Architecture describe_mistral(const ModelConfig& config);
Architecture describe_qwen2(const ModelConfig& config);
Architecture describe_qwen3(const ModelConfig& config);

// Of the name that the config gives under `key`.
Activation activation_named(const ModelConfig& config, const std::string& key,
                            const std::string& name);
Activation activation_in(const ModelConfig& config, const std::string& key,
                         const std::string& fallback);
// Heads that divide the width among them, with scores scaled by the root of their size.
AttentionForm even_heads(const ModelConfig& config, int64_t width, int64_t heads);
// base^(-i / steps) for i below `count`.
std::vector<float> falling_frequencies(int64_t count, double base, int64_t steps);
PositionSpec rotary_positions(const ModelConfig& config, int64_t head_size, int64_t longest);
int64_t layers_in(const ModelConfig& config, const std::string& key, int64_t fallback);
// Unless it `holds`, a UserError that blames the config.
void expect_of(const ModelConfig& config, bool holds, const std::string& fault);

}  // namespace quadriga
