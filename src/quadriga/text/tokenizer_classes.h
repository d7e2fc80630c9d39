#pragma once

#include <optional>
#include <string>
#include <vector>

#include "quadriga/base/json.h"
#include "quadriga/text/languages.h"
#include "quadriga/text/piece_model.h"
#include "quadriga/text/tokenizer_config.h"

namespace quadriga::tokenization {

// A `transformers` class takes little more than the vocabulary from tokenizer.json, and builds the
// other stages from tokenizer_config.json. An export is used through it, so training has to see the
// ids that it gives.
struct TokenizerClass {
  ClassTokens tokens;
  // In the format of tokenizer.json, without the vocabulary. A class that has no "post_processor"
  // takes the file's.
  Json sections;
  // In a vocabulary made from a SentencePiece model: the tokens that take the place of its first
  // three, if any do, and those that follow its last.
  std::vector<std::string> leading;
  std::vector<std::string> trailing;
  LanguageSettings languages;
  std::optional<PieceSettings> pieces;
  // The normaliser treats the start of a text apart, so added tokens are looked for before it runs.
  bool marks_text_start = false;
  // Its stages differ from those of the published checkpoints, so that is no cause for a warning.
  bool overrides_published_files = false;
};

struct ClassEntry {
  std::string name;
  // `character_map` is the vocabulary's own, in base64, or empty.
  TokenizerClass (*make)(const TokenizerConfig& config, const std::string& character_map);
  // What it reads in place of tokenizer.json, the vocabulary first.
  std::vector<std::string> files;
  bool reads_tokenizer_json = true;
};

// Null for a class that runs tokenizer.json as written.
const ClassEntry* find_class(const std::string& name);

// The post-processor that add_bos_token and add_eos_token ask for.
Json configured_templates(const TokenizerConfig& config, const TokenRoles& roles);

}  // namespace quadriga::tokenization
