#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "quadriga/text/added_tokens.h"
#include "quadriga/text/spec.h"

namespace quadriga::tokenization {

// The tokenizer that AutoTokenizer makes of a folder's files.
struct Description {
  std::string class_name;  // in transformers
  Spec model;
  std::optional<Spec> normalizer;
  std::optional<Spec> pre_tokenizer;
  std::optional<Spec> post_processor;
  std::optional<Spec> decoder;
  std::vector<AddedToken> added_tokens;
  std::string unknown_token;  // as the configuration names it; may be empty
};

Description describe(const std::filesystem::path& folder);

}  // namespace quadriga::tokenization
