#include "quadriga/text/added_tokens.h"

#include <algorithm>
#include <set>

#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/text/characters.h"

namespace quadriga::tokenization {
namespace {

bool touches_word(std::string_view text, ByteRange range) {
  return (range.begin > 0 && is_word_character(character_at(text, before(text, range.begin)))) ||
         (range.end < text.size() && is_word_character(character_at(text, range.end)));
}

}  // namespace

AddedTokens::AddedTokens(const std::vector<AddedToken>& tokens, const SubwordModel& model,
                         const Normalizer& normalizer) {
  std::vector<std::string> moved;
  for (const AddedToken& token : tokens) {
    if (token.content.empty()) continue;
    const int32_t next = std::max(model.entry_count(), id_limit());
    const int32_t id = find(token.content).value_or(model.find(token.content).value_or(next));
    if (token.stated_id.value_or(id) != id) {
      moved.push_back(
          cat(quote(token.content), " is ", id, ", not ", token.stated_id.value_or(id)));
    }
    ids_[token.content] = id;
    by_id_[id] = token;
  }
  if (!moved.empty()) {
    log::warning(
        cat("added tokens are numbered as AutoTokenizer numbers them, not as the files "
            "do: ",
            join_some(moved)));
  }
  AlignedText text;
  for (auto& [id, token] : by_id_) {
    if (!token.normalized || !normalizer) continue;
    text.assign(token.content, {0, static_cast<uint32_t>(token.content.size())});
    normalizer(text);
    token.content = text.bytes;
  }
  in_input_ = make_matcher(false);
  in_normalized_ = make_matcher(true);
}

AddedTokens::Matcher AddedTokens::make_matcher(bool normalized) const {
  Matcher matcher;
  std::vector<Trie::Entry> entries;
  std::set<std::string_view> seen;
  for (const auto& [id, token] : by_id_) {
    if (token.normalized != normalized || token.content.empty()) continue;
    matcher.first_bytes[static_cast<uint8_t>(token.content[0])] = true;
    // Of tokens that normalise alike, the lowest id wins.
    if (seen.insert(token.content).second) entries.push_back({token.content, id});
  }
  matcher.trie = Trie(std::move(entries));
  return matcher;
}

std::optional<int32_t> AddedTokens::find(std::string_view content) const {
  const auto found = ids_.find(content);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

const AddedToken* AddedTokens::find(int32_t id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : &found->second;
}

void AddedTokens::partition(std::string_view text, bool normalized, const Visit& visit) const {
  const Matcher& matcher = normalized ? in_normalized_ : in_input_;
  const auto size = static_cast<uint32_t>(text.size());
  uint32_t done = 0;
  for (uint32_t at = 0, next = 0; at < size; at = next) {
    next = at + 1;
    if (!matcher.first_bytes[static_cast<uint8_t>(text[at])]) continue;
    const auto [key, id] = matcher.trie.longest_prefix(text.substr(at));
    if (key.empty()) continue;
    next = at + static_cast<uint32_t>(key.size());

    const AddedToken& token = by_id_.at(id);
    ByteRange range{at, next};
    if (token.single_word && touches_word(text, range)) continue;
    // `at` is short of `done` if this token lies in the spaces that the last one took in.
    if (token.lstrip) {
      range.begin = done + skip_backward(text.substr(done), std::max(at, done) - done, is_space);
    }
    if (token.rstrip) range.end = skip_forward(text, std::max(next, done), is_space);
    if (done < range.begin) visit({done, range.begin}, std::nullopt);
    if (range.begin < range.end) visit(range, id);
    done = range.end;
  }
  if (done < size) visit({done, size}, std::nullopt);
}

}  // namespace quadriga::tokenization
