#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "quadriga/text/spec.h"
#include "quadriga/text/tokenizer.h"
#include "quadriga/text/trie.h"

namespace quadriga::tokenization {

// A token, and the bytes of its word that it stands for.
struct Subword {
  int32_t id;
  ByteRange range;
};

// A vocabulary, and the way to cut one word into its tokens.
class SubwordModel {
 public:
  SubwordModel(const SubwordModel&) = delete;
  SubwordModel& operator=(const SubwordModel&) = delete;
  virtual ~SubwordModel() = default;

  // Appends the tokens of a word that is not empty.
  virtual void split(std::string_view word, std::vector<Subword>& out) const = 0;

  std::optional<int32_t> find(std::string_view token) const { return trie_.find(token); }
  // By id; an id that is not in use has an empty token.
  const std::vector<std::string>& tokens() const { return tokens_; }
  int32_t entry_count() const { return entry_count_; }
  std::optional<int32_t> unknown_id() const { return unknown_id_; }

 protected:
  // `vocab` is {token: id, ...} or [[token, score], ...].
  explicit SubwordModel(const Spec& vocab);

  // The id of a token that `source` names, and that has to exist.
  int32_t require(std::string_view token, const Spec& source) const;
  // The ids of "<0x41>" and the like, a byte each. Empty unless the vocabulary has them all.
  std::vector<int32_t> byte_ids(std::string_view bytes) const;

  const Trie& trie() const { return trie_; }
  void set_unknown_id(int32_t id) { unknown_id_ = id; }

 private:
  Trie trie_;
  std::vector<std::string> tokens_;
  int32_t entry_count_ = 0;
  std::optional<int32_t> unknown_id_;
};

// "WordPiece", "BPE", "Unigram" or another name.
std::string subword_model_type(const Spec& spec);

std::unique_ptr<const SubwordModel> make_subword_model(const Spec& spec);
std::unique_ptr<const SubwordModel> make_wordpiece(const Spec& spec);
std::unique_ptr<const SubwordModel> make_bpe(const Spec& spec);
std::unique_ptr<const SubwordModel> make_unigram(const Spec& spec);

}  // namespace quadriga::tokenization
