#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "quadriga/text/added_tokens.h"
#include "quadriga/text/spec.h"

namespace quadriga::tokenization {

// "cls_token" to "[CLS]", and so on.
using TokenRoles = std::map<std::string, std::string>;

// What the files beside tokenizer.json or vocab.txt say. Any of them may be absent.
class TokenizerConfig {
 public:
  explicit TokenizerConfig(const std::filesystem::path& folder);

  // tokenizer_config.json
  const Spec& settings() const { return settings_; }
  // The class that AutoTokenizer picks, without "Fast". Empty if the files imply none that we know.
  std::string class_name() const;
  // The token that has a role such as "cls_token"; empty if there is none.
  std::string token(const std::string& role, const TokenRoles& defaults) const;
  // In the order in which they get their ids. `in_file` is tokenizer.json's list, which a class
  // that has `rebuilt` the tokenizer reads only if tokenizer_config.json has none.
  std::vector<AddedToken> added_tokens(const std::optional<Spec>& in_file, bool rebuilt,
                                       const TokenRoles& defaults) const;

 private:
  std::optional<Spec> special(std::string_view key) const;
  std::vector<AddedToken> special_tokens(const TokenRoles& defaults) const;

  Spec settings_;
  Spec model_;        // config.json
  Spec special_map_;  // special_tokens_map.json
  Spec added_;        // added_tokens.json
};

}  // namespace quadriga::tokenization
