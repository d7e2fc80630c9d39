#pragma once

#include <string>

#include "quadriga/text/tokenizer_classes.h"

// The classes whose vocabulary comes from SentencePiece.
namespace quadriga::tokenization {

TokenizerClass layoutxlm_class(const TokenizerConfig& config, const std::string& character_map);
TokenizerClass llama_class(const TokenizerConfig& config, const std::string& character_map);
TokenizerClass m2m100_class(const TokenizerConfig& config, const std::string& character_map);
TokenizerClass marian_class(const TokenizerConfig& config, const std::string& character_map);
TokenizerClass mbart50_class(const TokenizerConfig& config, const std::string& character_map);
TokenizerClass mbart_class(const TokenizerConfig& config, const std::string& character_map);
TokenizerClass nllb_class(const TokenizerConfig& config, const std::string& character_map);
TokenizerClass t5_class(const TokenizerConfig& config, const std::string& character_map);
TokenizerClass xlm_roberta_class(const TokenizerConfig& config, const std::string& character_map);

}  // namespace quadriga::tokenization
