#include <algorithm>

#include "quadriga/text/subword_model.h"
#include "quadriga/text/utf8.h"

namespace quadriga::tokenization {
namespace {

// Takes the longest token again and again. A word that cannot be finished so is one unknown token.
class WordPiece final : public SubwordModel {
 public:
  explicit WordPiece(const Spec& spec)
      : SubwordModel(spec.at("vocab")),
        continuations_(trie().branch(spec.at("continuing_subword_prefix").text())),
        max_characters_(spec.at("max_input_chars_per_word").id()),
        unknown_(require(spec.at("unk_token").text(), spec)) {
    set_unknown_id(unknown_);
  }

  void split(std::string_view word, std::vector<Subword>& out) const override {
    const size_t first = out.size();
    if (std::ranges::count_if(word, starts_character) > max_characters_ || !cover(word, out)) {
      out.resize(first);
      out.push_back({unknown_, {0, static_cast<uint32_t>(word.size())}});
    }
  }

 private:
  bool cover(std::string_view word, std::vector<Subword>& out) const {
    std::optional<Trie::Branch> branch = Trie::kRoot;
    for (uint32_t at = 0; at < word.size(); at = out.back().range.end, branch = continuations_) {
      if (!branch) return false;
      const auto [token, id] = trie().longest_prefix(word.substr(at), *branch);
      if (token.empty()) return false;
      out.push_back({id, {at, at + static_cast<uint32_t>(token.size())}});
    }
    return true;
  }

  std::optional<Trie::Branch> continuations_;  // the tokens that start with "##"
  int32_t max_characters_;
  int32_t unknown_;
};

}  // namespace

std::unique_ptr<const SubwordModel> make_wordpiece(const Spec& spec) {
  return std::make_unique<WordPiece>(spec);
}

}  // namespace quadriga::tokenization
