#include "quadriga/train/plan/workload.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <ranges>
#include <set>

#include "quadriga/data/packing.h"
#include "quadriga/data/pieces.h"
#include "quadriga/data/steps.h"

namespace quadriga {
namespace {

// These bound the time that planning takes.
constexpr int64_t kMostExamples = 50'000;
constexpr int64_t kMostCollatedTokens = 200'000;
constexpr int64_t kMostRehearsedTurns = 2000;
constexpr size_t kMostEvaluated = 4096;

Example longest_of(const ExampleSource& source) {
  Example longest;
  const ExampleSource::Cursor cursor = source.open(std::nullopt);
  while (std::optional<Example> example = cursor()) {
    if (example->tokens >= longest.tokens) longest = std::move(*example);
  }
  return longest;
}

// One piece of a worker's share of a step.
struct Candidate {
  const std::vector<Example>* step;
  const std::vector<Piece>* share;
  size_t place;
  double tokens = 0;
  double grid = 0;  // attention's weights, if each sequence were as long as the longest

  // Those of the share that may be in flight beside it, and itself.
  auto company(size_t in_flight) const {
    return std::views::iota(place - std::min(place, in_flight - 1), std::min(place + in_flight, share->size()));
  }
};

Candidate candidate_at(const std::vector<Example>& step, const std::vector<Piece>& share, size_t place) {
  Candidate candidate{&step, &share, place};
  double longest = 0;
  for (const size_t member : share[place]) {
    candidate.tokens += static_cast<double>(step[member].tokens);
    longest = std::max(longest, static_cast<double>(step[member].tokens));
  }
  candidate.grid = static_cast<double>(share[place].size()) * longest * longest;
  return candidate;
}

// The `count` with the most tokens, those with the largest grids, and those high in both.
std::set<size_t> short_list(const std::vector<Candidate>& all, size_t count) {
  const double most_tokens = std::ranges::max(all, {}, &Candidate::tokens).tokens + 1;
  const double largest_grid = std::ranges::max(all, {}, &Candidate::grid).grid + 1;
  std::set<size_t> chosen;
  for (const double weight : {0.001, 0.3, 0.999}) {
    std::vector<std::pair<double, size_t>> ranked;
    for (const Candidate& one : all) {
      const double score = (1 - weight) * one.tokens / most_tokens + weight * one.grid / largest_grid;
      ranked.emplace_back(-score, ranked.size());
    }
    const auto kept = static_cast<int64_t>(std::min(count, ranked.size()));
    std::ranges::nth_element(ranked, ranked.begin() + kept - 1);
    ranked.resize(kept);
    for (const auto& [score, index] : ranked) chosen.insert(index);
  }
  return chosen;
}

// Memory grows with each of these: the size of every tensor in a piece, and of every packing's
// grid. They tell a source from a target, which an example's count of tokens does not.
using Sizes = std::map<std::string, double>;

void add_sizes(const Value& value, const std::string& path, Sizes& sizes) {
  if (value.is<at::Tensor>()) {
    sizes[path] += static_cast<double>(value.as<at::Tensor>().numel());
  } else if (value.contains("offsets") && value.contains("longest")) {
    const Packing packing = Packing::from(value);
    sizes[path] += static_cast<double>(packing.sequences() * packing.longest * packing.longest);
  } else if (value.is<Value::Map>()) {
    for (const auto& [key, item] : value.as<Value::Map>()) add_sizes(item, path + key, sizes);
  }
}

// Those that are largest in a group of sizes together, then those that are largest in one. Of
// equals, the larger in its group counts.
std::vector<size_t> extremes(const std::vector<Sizes>& all) {
  Sizes largest;
  for (const Sizes& sizes : all) {
    for (const auto& [name, size] : sizes) largest[name] = std::max({largest[name], size, 1.0});
  }
  const auto group_of = [](const std::string& name) { return name.substr(0, name.find('/')); };
  std::map<std::pair<bool, std::string>, std::tuple<double, double, size_t>> best;
  for (size_t index = 0; index < all.size(); ++index) {
    Sizes together;
    for (const auto& [name, size] : all[index]) together[group_of(name)] += size / largest[name];
    const auto offer = [&](bool is_one, const std::string& name, double size) {
      auto& entry = best[{is_one, name}];
      entry = std::max(entry, {size, together[group_of(name)], index});
    };
    for (const auto& [group, size] : together) offer(false, group, size);
    for (const auto& [name, size] : all[index]) offer(true, name, size);
  }
  std::vector<size_t> chosen;
  for (const auto& [name, entry] : best) {
    if (std::ranges::count(chosen, std::get<2>(entry)) == 0) chosen.push_back(std::get<2>(entry));
  }
  return chosen;
}

}  // namespace

Workload::Workload(const Job& job, const BatchOptions& batch, int64_t global_batch_size)
    : task_(*job.task), blocks_(std::ssize(job.model.blocks)) {
  for (const ExampleSource* source : {job.validation.get(), job.test.get()}) {
    if (source == nullptr) continue;
    const ExampleSource::Cursor cursor = source->sample().open(std::nullopt);
    std::vector<Example> first;
    for (std::optional<Example> one; first.size() < kMostEvaluated && (one = cursor());) {
      first.push_back(std::move(*one));
    }
    if (first.size() == kMostEvaluated) first.push_back(longest_of(source->sample()));
    if (first.empty()) continue;
    std::iter_swap(first.begin(), std::ranges::max_element(first, {}, &Example::tokens));
    const auto weight = [](const std::vector<Example>& all) {
      return all.empty() ? 0 : total_tokens(all) * all.front().tokens;
    };
    if (weight(first) >= weight(to_evaluate_)) to_evaluate_ = std::move(first);
  }
  if (!job.train) return;

  const ExampleSource& sample = job.train->sample();
  const int64_t steps = batch.total_steps(global_batch_size, job.train->size()).value_or(INT64_MAX);
  StepReader reader(sample, global_batch_size, batch.data_seed.value_or(batch.seed));
  while (std::ssize(steps_) < steps && examples_ < kMostExamples) {
    const std::vector<Example>& step = steps_.emplace_back(reader.next());
    tokens_ += static_cast<double>(total_tokens(step));
    examples_ += static_cast<double>(step.size());
  }
  tokens_ /= static_cast<double>(steps_.size());
  examples_ /= static_cast<double>(steps_.size());
  if (&sample == job.train.get() && std::ssize(steps_) == steps) return;
  steps_.push_back(std::ranges::max(steps_, {}, total_tokens));
  steps_.back().front() = longest_of(sample);
}

const Workload::Heaviest& Workload::heaviest(int workers, int64_t piece_tokens,
                                             size_t in_flight) const {
  const auto [entry, is_new] = known_.try_emplace({workers, piece_tokens, in_flight});
  Heaviest& result = entry->second;
  if (!is_new) return result;

  std::deque<std::vector<Piece>> shares;
  std::vector<Candidate> candidates;
  for (const std::vector<Example>& step : steps_) {
    for (std::vector<Piece>& cut : cut_step(step, workers, piece_tokens)) {
      const std::vector<Piece>& share = shares.emplace_back(std::move(cut));
      int64_t share_tokens = 0;
      for (size_t place = 0; place < share.size(); ++place) {
        const int64_t tokens = std::llround(candidates.emplace_back(candidate_at(step, share, place)).tokens);
        result.piece_tokens = std::max(result.piece_tokens, tokens);
        share_tokens += tokens;
      }
      result.share_tokens = std::max(result.share_tokens, share_tokens);
    }
  }
  if (candidates.empty()) return result;

  const auto company = static_cast<int64_t>(2 * in_flight - 1);
  const int64_t count = kMostCollatedTokens / 3 / (result.piece_tokens * company + 1);
  std::vector<Trial> trials;
  std::vector<Sizes> sizes;
  for (const size_t index : short_list(candidates, std::clamp<int64_t>(count, 2, 64))) {
    const Candidate& candidate = candidates[index];
    Trial& trial = trials.emplace_back(Trial{.counts = task_.counts(*candidate.step)});
    trial.pieces.resize(in_flight == 1 ? 1 : candidate.share->size());
    sizes.emplace_back();
    for (const size_t place : candidate.company(in_flight)) {
      const std::vector<Example> examples = examples_of((*candidate.share)[place], *candidate.step);
      const Value& piece = trial.pieces[in_flight == 1 ? 0 : place] = task_.collate(examples, 0);
      trial.tokens += total_tokens(examples);
      if (place == candidate.place) add_sizes(piece, "alone/", sizes.back());
      if (place >= candidate.place) add_sizes(piece, "with the later/", sizes.back());
    }
  }
  const int64_t most = std::max<int64_t>(kMostRehearsedTurns / (company * blocks_), 1);
  for (const size_t index : extremes(sizes) | std::views::take(most)) {
    result.trials.push_back(std::move(trials[index]));
  }
  return result;
}

std::vector<Example> Workload::evaluation_piece(int workers, int64_t piece_tokens) const {
  if (to_evaluate_.empty()) return {};
  int64_t left =
      std::min(piece_tokens, total_tokens(to_evaluate_) / workers + to_evaluate_[0].tokens);
  std::vector<Example> piece;
  for (const Example& example : to_evaluate_) {
    if (!piece.empty() && example.tokens > left) continue;
    left -= example.tokens;
    piece.push_back(example);
  }
  return piece;
}

}  // namespace quadriga
