#include "quadriga/nn/search/beams.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"

namespace quadriga::search {
namespace {

float with_length_penalty(const SearchSettings& settings, float score, int64_t new_tokens) {
  return score / static_cast<float>(std::pow(new_tokens, settings.length_penalty));
}

}  // namespace

int64_t short_list_size(const SearchSettings& settings) {
  if (settings.num_beams == 1) return 1;
  return settings.num_beams * (1 + std::max<int64_t>(std::ssize(settings.end_tokens), 1));
}

Beams::Beams(Prompt prompt) : prompt_(std::move(prompt)), running_{{.ids = prompt_.ids}} {
  TORCH_INTERNAL_ASSERT(!prompt_.ids.empty() && prompt_.most_new_tokens >= 1);
}

void Beams::extend(const SearchSettings& settings, std::vector<Candidate> candidates) {
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::priority);
  candidates.resize(std::min<size_t>(candidates.size(), short_list_size(settings)));
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::score);

  const int64_t new_tokens = std::ssize(running_.front().ids) + 1 - std::ssize(prompt_.ids);
  const bool at_limit = new_tokens == prompt_.most_new_tokens;
  std::vector<Beam> next;
  for (int64_t rank = 0; rank < std::ssize(candidates); ++rank) {
    const Candidate& candidate = candidates[rank];
    const bool ends = std::ranges::contains(settings.end_tokens, candidate.token);
    if (ends || at_limit) {
      // Those further down the list are there only to take the places of beams that end.
      if (rank >= settings.num_beams) continue;
      finish(settings, candidate, at_limit && (!ends || !settings.forced_end_tokens.empty()));
    } else if (std::ssize(next) < settings.num_beams) {
      next.push_back({running_[candidate.beam].ids, candidate.score, candidate.beam});
      next.back().ids.push_back(candidate.token);
    }
  }
  running_ = std::move(next);

  if (running_.empty() && finished_.empty()) {
    throw UserError(cat("no token can be generated at position ", new_tokens,
                        ": the model's scores are not numbers, or the settings ban every token"),
                    "Try fp32 or bf16, and check that generation_config.json does not suppress a "
                    "token that it forces.");
  }
  if (!running_.empty() && is_settled(settings, new_tokens)) running_.clear();
}

void Beams::finish(const SearchSettings& settings, const Candidate& last, bool hit_limit) {
  const std::vector<int32_t>& before = running_[last.beam].ids;
  std::vector<int32_t> ids(before.begin() + std::ssize(prompt_.ids), before.end());
  ids.push_back(last.token);
  const float score = with_length_penalty(settings, last.score, std::ssize(ids));
  const auto place = std::ranges::upper_bound(finished_, score, std::greater(), &Finished::score);
  finished_.insert(place, {{std::move(ids), hit_limit}, score});
  if (std::ssize(finished_) > settings.num_beams) finished_.pop_back();
}

// Only kNever is a true bound: under a positive length penalty, a longer text can still gain.
bool Beams::is_settled(const SearchSettings& settings, int64_t new_tokens) const {
  using enum SearchSettings::EarlyStopping;
  if (std::ssize(finished_) < settings.num_beams) return false;
  if (settings.early_stopping == kYes) return true;
  const bool longest = settings.early_stopping == kNever && settings.length_penalty > 0;
  const int64_t length = longest ? prompt_.most_new_tokens : new_tokens;
  return with_length_penalty(settings, running_.front().score, length) <= finished_.back().score;
}

const Generated& Beams::best() const {
  TORCH_INTERNAL_ASSERT(running_.empty(), "the search is not done");
  return finished_.front().text;
}

}  // namespace quadriga::search
