#include "quadriga/nn/search/sampling.h"

#include <ATen/TensorOperators.h>

#include <algorithm>
#include <cmath>

#include "quadriga/base/random.h"

namespace quadriga::search {
namespace {

// Without top_k: deep enough for most draws from a trained model.
constexpr int64_t kUsualDepth = 256;

bool cuts_by_rank(const SearchSettings& settings, int64_t vocabulary) {
  return settings.top_k > 0 && settings.top_k < vocabulary;
}

// A beam must be able to go on, whichever end tokens are among its best.
int64_t least_kept(const SearchSettings& settings) {
  return short_list_size(settings) / settings.num_beams;
}

}  // namespace

Sampler::Sampler(const SearchSettings& settings, const at::Tensor& scores)
    : settings_(settings),
      vocabulary_(scores.size(1)),
      least_kept_(least_kept(settings)),
      ranking_(scores, cuts_by_rank(settings, vocabulary_) ? settings.top_k + 1 : kUsualDepth) {
  if (!cuts_by_rank(settings, vocabulary_)) {
    whole_weights_ = (scores - scores.amax(1, true)).div_(settings.temperature).exp_().sum(1).cpu();
  }
}

// In proportion to the token's probability: 1 for the row's best, and 0 past its last.
double Sampler::weight_of(int64_t row, int64_t rank) {
  const std::optional<Ranked> ranked = ranking_.at(row, rank);
  if (!ranked) return 0;
  return std::exp((double{ranked->score} - ranking_.at(row, 0)->score) / settings_.temperature);
}

Sampler::Pool Sampler::after_top_k(int64_t row) {
  if (whole_weights_.defined()) return {vocabulary_, whole_weights_.data_ptr<float>()[row]};
  const int64_t most = std::max(settings_.top_k, least_kept_);
  Pool pool;
  for (double last = 0;; ++pool.size) {
    const double weight = weight_of(row, pool.size);
    // Tokens that tie with the last one stay too.
    if (!(weight > 0) || (pool.size >= most && weight < last)) return pool;
    pool.weight += weight;
    last = weight;
  }
}

Sampler::Pool Sampler::after_all_cuts(int64_t row) {
  const Pool before = after_top_k(row);
  if (settings_.top_p == 1 && settings_.min_p == 0) return before;
  Pool pool;
  for (; pool.size < before.size; ++pool.size) {
    const double weight = weight_of(row, pool.size);
    const bool is_cut = weight < settings_.min_p || pool.weight >= settings_.top_p * before.weight;
    if (is_cut && pool.size >= least_kept_) break;
    pool.weight += weight;
  }
  return pool;
}

// A race in which each token arrives after an exponential time, at its weight's rate. The next to
// arrive and the wait for it follow from the weight that is left, so the tail is seldom read.
std::vector<Candidate> Sampler::draw(int64_t row, uint32_t key) {
  const Pool pool = after_all_cuts(row);
  if (!(pool.weight > 0)) return {};
  const double best = ranking_.at(row, 0)->score / settings_.temperature;
  const double log_unit = settings_.renormalize_logits ? -std::log(pool.weight) : best;

  std::vector<Candidate> drawn;
  std::vector<int64_t> ranks;
  double left = pool.weight;
  double time = 0;
  for (uint32_t turn = 0; turn < short_list_size(settings_); ++turn) {
    double ahead = random::uniform(key, 2 * turn) * left;
    int64_t chosen = -1;
    for (int64_t rank = 0; rank < pool.size && (chosen < 0 || ahead > 0); ++rank) {
      if (std::ranges::contains(ranks, rank)) continue;
      const double weight = weight_of(row, rank);
      if (weight == 0) break;
      ahead -= weight;
      chosen = rank;
    }
    if (chosen < 0) break;

    const double weight = weight_of(row, chosen);
    left = std::max(left, weight);  // rounding may have used it up
    time -= std::log(random::uniform(key, 2 * turn + 1)) / left;
    left -= weight;
    ranks.push_back(chosen);
    drawn.push_back({.token = ranking_.at(row, chosen)->token,
                     .score = static_cast<float>(log_unit + std::log(weight)),
                     .priority = log_unit - std::log(time)});
  }
  return drawn;
}

}  // namespace quadriga::search
