#include "quadriga/nn/search/rules.h"

#include <algorithm>

namespace quadriga::search {
namespace {

using Ids = std::span<const int32_t>;

// Bans each token with which `ids` would end in a run of `size` tokens that `text` has.
void ban_repeats(Ids text, size_t size, Ids ids, std::vector<int32_t>& banned) {
  if (size == 0 || ids.size() < size - 1) return;
  const Ids tail = ids.last(size - 1);
  for (size_t start = 0; start + size <= text.size(); ++start) {
    if (std::ranges::equal(tail, text.subspan(start, size - 1))) {
      banned.push_back(text[start + size - 1]);
    }
  }
}

void ban(Ids tokens, std::vector<int32_t>& banned) { banned.append_range(tokens); }

// The bans that give way to a forced token.
void ban_unless_forced(const SearchSettings& settings, const Prompt& prompt, Ids ids,
                       std::vector<int32_t>& banned) {
  ban_repeats(ids, settings.no_repeat_ngram_size, ids, banned);
  // For a causal model, transformers takes the prompt as the encoder's input.
  const Ids source = prompt.source.empty() ? prompt.ids : prompt.source;
  ban_repeats(source, settings.encoder_no_repeat_ngram_size, ids, banned);

  for (const std::vector<int32_t>& word : settings.bad_words) {
    const bool is_end = word.size() == 1 && std::ranges::contains(settings.end_tokens, word[0]);
    if (!is_end) ban_repeats(word, word.size(), ids, banned);
  }
  const int64_t shortest = settings.min_new_tokens
                               ? std::ssize(prompt.ids) + *settings.min_new_tokens
                               : settings.min_length;
  if (std::ssize(ids) < shortest) ban(settings.end_tokens, banned);
}

}  // namespace

Allowed allowed_after(const SearchSettings& settings, const Prompt& prompt, Ids ids) {
  const int64_t new_tokens = std::ssize(ids) - std::ssize(prompt.ids);
  const bool first_is_forced = settings.forced_first_token && prompt.ids.size() == 1;

  Allowed allowed;
  if (new_tokens + 1 == prompt.most_new_tokens && !settings.forced_end_tokens.empty()) {
    allowed.forced = settings.forced_end_tokens;
  } else if (new_tokens == 0 && first_is_forced) {
    allowed.forced = {&*settings.forced_first_token, 1};
  } else {
    ban_unless_forced(settings, prompt, ids, allowed.banned);
  }
  ban(settings.suppress_tokens, allowed.banned);
  if (new_tokens == (first_is_forced ? 1 : 0)) ban(settings.begin_suppress_tokens, allowed.banned);
  return allowed;
}

}  // namespace quadriga::search
