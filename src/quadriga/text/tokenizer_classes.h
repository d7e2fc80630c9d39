#pragma once

#include <optional>
#include <string>

#include "quadriga/base/json.h"
#include "quadriga/text/tokenizer_config.h"

namespace quadriga::tokenization {

// The `transformers` classes for BERT, RoBERTa and XLM-RoBERTa take little more than the vocabulary
// from tokenizer.json, and build the other stages from tokenizer_config.json. An export is used
// through them, so training has to see the ids that they give.
struct TokenizerClass {
  TokenRoles default_tokens;
  Json sections;  // in the format of tokenizer.json, without the vocabulary
};

// None for any other class.
std::optional<TokenizerClass> find_class(const std::string& name, const TokenizerConfig& config,
                                         const Spec& file);

}  // namespace quadriga::tokenization
