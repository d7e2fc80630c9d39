#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "quadriga/text/added_tokens.h"
#include "quadriga/text/languages.h"
#include "quadriga/text/piece_model.h"
#include "quadriga/text/spec.h"

namespace quadriga::tokenization {

// The tokenizer that AutoTokenizer makes of a folder's files.
struct Description {
  std::string class_name;  // in transformers
  Spec model;
  // If SentencePiece itself cuts and joins the text. `model` is then only {token: id, ...}.
  std::optional<PieceSettings> pieces;
  std::optional<Spec> normalizer;
  std::optional<Spec> pre_tokenizer;
  std::optional<Spec> post_processor;
  std::optional<Spec> decoder;
  std::vector<AddedToken> added_tokens;
  // As the configuration names them; they may be empty.
  std::string unknown_token;
  std::string end_token;
  std::string padding_token;
  std::map<std::string, std::string> named_tokens;  // all that it names, by role
  LanguageSettings languages;
  bool cleans_up_spaces = false;
};

Description describe(const std::filesystem::path& folder);

}  // namespace quadriga::tokenization
