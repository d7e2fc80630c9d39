#include "quadriga/text/subword_model.h"

#include <algorithm>

#include "quadriga/base/strings.h"

namespace quadriga::tokenization {

SubwordModel::SubwordModel(const Spec& vocab) {
  std::vector<Trie::Entry> entries;
  if (vocab.is_list()) {
    for (const Spec& item : vocab.items()) {
      entries.push_back({item.at(0).text(), static_cast<int32_t>(entries.size())});
    }
  } else {
    for (const auto& [token, id] : vocab.members()) entries.push_back({token, id.id()});
  }
  if (entries.empty()) vocab.fail("the vocabulary is empty");

  tokens_.resize(std::ranges::max(entries, {}, &Trie::Entry::value).value + 1);
  for (const auto& [token, id] : entries) tokens_[id] = token;
  entry_count_ = static_cast<int32_t>(entries.size());
  trie_ = Trie(std::move(entries));
}

int32_t SubwordModel::require(std::string_view token, const Spec& source) const {
  const std::optional<int32_t> id = find(token);
  if (!id) source.fail(cat("the token ", quote(token), " is not in the vocabulary"));
  return *id;
}

std::vector<int32_t> SubwordModel::byte_ids(std::string_view bytes) const {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::vector<int32_t> ids;
  for (const char byte : bytes) {
    const std::optional<int32_t> id =
        find(std::string{'<', '0', 'x', kDigits[byte >> 4 & 15], kDigits[byte & 15], '>'});
    if (!id) return {};
    ids.push_back(*id);
  }
  return ids;
}

std::string subword_model_type(const Spec& spec) {
  // The files of RoBERTa and XLM-RoBERTa name no type.
  return spec.text("type", spec.find("merges")          ? "BPE"
                           : spec.at("vocab").is_list() ? "Unigram"
                                                        : "WordPiece");
}

std::unique_ptr<const SubwordModel> make_subword_model(const Spec& spec) {
  const std::string type = subword_model_type(spec);
  std::unique_ptr<const SubwordModel> model;
  if (type == "WordPiece") {
    model = make_wordpiece(spec);
  } else if (type == "BPE") {
    model = make_bpe(spec);
  } else if (type == "Unigram") {
    model = make_unigram(spec);
  } else {
    spec.refuse(cat("the type ", quote(type)));
  }
  spec.finish();
  return model;
}

}  // namespace quadriga::tokenization
