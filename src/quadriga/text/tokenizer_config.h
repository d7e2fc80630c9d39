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

// What a class of `transformers` adds to the special tokens that the files name.
struct ClassTokens {
  // Which of the added tokens are special, given those that have a role or are listed as extra.
  enum class Specials : uint8_t {
    kAsFlagged,
    kReset,      // the named ones become special, and lose their other flags
    kNamedOnly,  // the files' flag does not count
  };

  TokenRoles roles;
  // Special unless tokenizer_config.json has a list of its own.
  std::vector<std::string> extra;
  // The pieces of a SentencePiece model that take the place of special_tokens_map.json's list.
  std::optional<std::vector<AddedToken>> pieces;
  // The flags of a mask token that the files give as a bare string.
  AddedToken mask{.special = true};
  Specials specials = Specials::kAsFlagged;
};

// What the files beside the vocabulary say. Any of them may be absent.
class TokenizerConfig {
 public:
  explicit TokenizerConfig(const std::filesystem::path& folder);

  const std::filesystem::path& folder() const { return folder_; }
  // tokenizer_config.json
  const Spec& settings() const { return settings_; }
  // The class that AutoTokenizer picks, without "Fast". Empty if the files imply none that we know.
  std::string class_name() const;
  // In the order in which they get their ids.
  std::vector<AddedToken> special_tokens(const ClassTokens& of_class) const;
  // The token that has a role such as "cls_token"; empty if there is none.
  std::string token(const std::string& role, const TokenRoles& defaults) const;
  // The same for each role that has a token, a model's own included.
  TokenRoles named_tokens(const TokenRoles& defaults) const;
  // In the order in which they get their ids. `in_file` is tokenizer.json's list, which a class
  // that has `rebuilt` the tokenizer reads only if tokenizer_config.json has none.
  std::vector<AddedToken> added_tokens(const std::optional<Spec>& in_file, bool rebuilt,
                                       const ClassTokens& of_class) const;

 private:
  const Spec& source_of(std::string_view key) const;
  std::vector<AddedToken> extra_tokens(const ClassTokens& of_class) const;

  std::filesystem::path folder_;
  Spec settings_;
  Spec model_;        // config.json
  Spec special_map_;  // special_tokens_map.json
  Spec added_;        // added_tokens.json
};

}  // namespace quadriga::tokenization
