#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "quadriga/text/normalizer.h"
#include "quadriga/text/subword_model.h"
#include "quadriga/text/trie.h"

namespace quadriga::tokenization {

// A token that is found in the text whole, before the pre-tokeniser and the model see it.
struct AddedToken {
  std::string content;
  std::optional<int32_t> stated_id;
  bool special = false;
  bool normalized = false;   // looked for in the normalised text, not in the input
  bool single_word = false;  // not next to a word character
  bool lstrip = false;       // takes in the spaces before it
  bool rstrip = false;       // and those after it
};

class AddedTokens {
 public:
  // A token keeps its id in the model if it has one there, and otherwise takes the next free one.
  // Of tokens with the same content, the last one's flags count.
  AddedTokens(const std::vector<AddedToken>& tokens, const SubwordModel& model,
              const Normalizer& normalizer);

  std::optional<int32_t> find(std::string_view content) const;
  // The content is as it is matched and decoded: normalised, if the token is.
  const AddedToken* find(int32_t id) const;
  // The largest id + 1.
  int32_t id_limit() const { return by_id_.empty() ? 0 : by_id_.rbegin()->first + 1; }

  // Calls visit(range, id) for the tokens in a text, leftmost and longest first, and with no id for
  // the stretches between them. No range is empty.
  using Visit = std::function<void(ByteRange, std::optional<int32_t>)>;
  void partition(std::string_view text, bool normalized, const Visit& visit) const;

 private:
  struct Matcher {
    Trie trie;
    std::array<bool, 256> first_bytes{};
  };

  Matcher make_matcher(bool normalized) const;

  std::map<int32_t, AddedToken> by_id_;
  std::map<std::string, int32_t, std::less<>> ids_;
  Matcher in_input_;
  Matcher in_normalized_;
};

}  // namespace quadriga::tokenization
