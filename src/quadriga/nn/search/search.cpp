#include "quadriga/nn/search/search.h"

#include <c10/core/GradMode.h>
#include <c10/util/FunctionRef.h>

#include <utility>

#include "quadriga/base/error.h"
#include "quadriga/base/random.h"
#include "quadriga/base/strings.h"
#include "quadriga/nn/search/ranking.h"
#include "quadriga/nn/search/sampling.h"
#include "quadriga/nn/search/scores.h"

namespace quadriga {
namespace {

using search::Beam;
using search::Beams;
using search::Candidate;

// A row's candidates, scored as if their beam's score were 0.
using Propose = c10::function_ref<std::vector<Candidate>(int64_t row, uint32_t key)>;

std::vector<Candidate> best_of(search::Ranking& ranking, int64_t row, int64_t count) {
  std::vector<Candidate> candidates;
  for (int64_t rank = 0; rank < count; ++rank) {
    const std::optional<search::Ranked> ranked = ranking.at(row, rank);
    if (!ranked) break;
    candidates.push_back(
        {.token = ranked->token, .score = ranked->score, .priority = ranked->score});
  }
  return candidates;
}

std::vector<Candidate> candidates_of(const Beams& beams, int64_t first_row, Propose propose) {
  std::vector<Candidate> candidates;
  for (int64_t index = 0; index < std::ssize(beams.running()); ++index) {
    const Beam& beam = beams.running()[index];
    const uint32_t key = random::key(beams.prompt().key, "sample", std::ssize(beam.ids), index);
    for (const Candidate& own : propose(first_row + index, key)) {
      candidates.push_back({index, own.token, beam.score + own.score, beam.score + own.priority});
    }
  }
  return candidates;
}

Search::Rows extend(const SearchSettings& settings, std::vector<Beams>& prompts, Propose propose) {
  Search::Rows next;
  int64_t first_row = 0;
  for (Beams& beams : prompts) {
    const int64_t rows = std::ssize(beams.running());
    if (rows == 0) continue;
    beams.extend(settings, candidates_of(beams, first_row, propose));
    for (const Beam& beam : beams.running()) {
      next.parents.push_back(first_row + beam.parent);
      next.tokens.push_back(beam.ids.back());
    }
    first_row += rows;
  }
  return next;
}

}  // namespace

Search::Search(const SearchSettings& settings, std::vector<Prompt> prompts) : settings_(settings) {
  TORCH_INTERNAL_ASSERT(settings.num_beams >= 1);
  if (settings.do_sample && !(settings.temperature > 0)) {
    throw UserError(cat("sampling needs a temperature above 0, found ", settings.temperature),
                    "Raise the temperature, or set do_sample to false for the likeliest tokens.");
  }
  prompts_.reserve(prompts.size());
  for (Prompt& prompt : prompts) prompts_.emplace_back(std::move(prompt));
}

Search::Rows Search::advance(const at::Tensor& logits) {
  TORCH_INTERNAL_ASSERT(logits.dim() == 2 && logits.scalar_type() == at::kFloat);
  const c10::NoGradGuard no_gradients;
  const at::Tensor scores = logits.contiguous();
  search::turn_into_scores(settings_, prompts_, scores);

  if (settings_.do_sample) {
    search::Sampler sampler(settings_, scores);
    return extend(settings_, prompts_,
                  [&](int64_t row, uint32_t key) { return sampler.draw(row, key); });
  }
  const int64_t count = search::short_list_size(settings_);
  search::Ranking ranking(scores, count);
  return extend(settings_, prompts_,
                [&](int64_t row, uint32_t /*key*/) { return best_of(ranking, row, count); });
}

std::vector<Generated> Search::results() const {
  std::vector<Generated> texts;
  texts.reserve(prompts_.size());
  for (const Beams& beams : prompts_) texts.push_back(beams.best());
  return texts;
}

}  // namespace quadriga
