#include "quadriga/train/plan/heaviest.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "quadriga/data/packing.h"
#include "quadriga/data/pieces.h"
#include "quadriga/train/plan/crowds.h"

namespace quadriga {
namespace {

// These bound the time that planning takes.
constexpr int64_t kMostCollatedTokens = 200'000;
constexpr int64_t kMostRehearsedBlocks = 2000;

// What memory grows with, as far as examples tell.
struct Bulk {
  double tokens = 0;
  double grid = 0;  // attention's weights, if each sequence were as long as the longest
};

// One worker's part of a step.
struct Share {
  const std::vector<Example>* step;
  std::vector<Piece> pieces;
  std::vector<Bulk> bulks;
};

std::vector<Share> shares_of(const Steps& steps, int workers, int64_t piece_tokens) {
  std::vector<Share> shares;
  for (const std::vector<Example>& step : steps) {
    for (std::vector<Piece>& pieces : cut_step(step, workers, piece_tokens)) {
      Share& share = shares.emplace_back(Share{&step, std::move(pieces)});
      for (const Piece& piece : share.pieces) {
        double tokens = 0;
        double longest = 0;
        for (const size_t member : piece) {
          tokens += static_cast<double>(step[member].tokens);
          longest = std::max(longest, static_cast<double>(step[member].tokens));
        }
        share.bulks.push_back({tokens, static_cast<double>(piece.size()) * longest * longest});
      }
    }
  }
  return shares;
}

// The `count` with the most tokens, those with the largest grids, and those high in both.
std::set<size_t> short_list(const std::vector<Bulk>& all, int64_t count) {
  if (all.empty()) return {};
  const double most_tokens = std::ranges::max(all, {}, &Bulk::tokens).tokens + 1;
  const double largest_grid = std::ranges::max(all, {}, &Bulk::grid).grid + 1;
  count = std::min(count, std::ssize(all));
  std::set<size_t> chosen;
  for (const double weight : {0.001, 0.3, 0.999}) {
    std::vector<std::pair<double, size_t>> ranked;
    for (const Bulk& one : all) {
      const double score =
          (1 - weight) * one.tokens / most_tokens + weight * one.grid / largest_grid;
      ranked.emplace_back(-score, ranked.size());
    }
    std::ranges::nth_element(ranked, ranked.begin() + count - 1);
    for (const auto& [score, index] : ranked | std::views::take(count)) chosen.insert(index);
  }
  return chosen;
}

// Memory grows with each of these: the size of every tensor in a piece, and of every packing's
// grid. They tell a source from a target, which an example's count of tokens does not.
using Sizes = std::map<std::string, double>;

void add_sizes(const Value& value, const std::string& path, double weight, Sizes& sizes) {
  if (value.is<at::Tensor>()) {
    sizes[path] += weight * static_cast<double>(value.as<at::Tensor>().numel());
  } else if (value.contains("offsets") && value.contains("longest")) {
    const Packing packing = Packing::from(value);
    sizes[path] +=
        weight * static_cast<double>(packing.sequences() * packing.longest * packing.longest);
  } else if (value.is<Value::Map>()) {
    for (const auto& [key, item] : value.as<Value::Map>())
      add_sizes(item, path + key, weight, sizes);
  }
}

// The largest in all sizes together, then those that are largest in one. Of equals, the larger in
// all counts.
std::vector<size_t> extremes(const std::vector<Sizes>& all) {
  Sizes largest;
  for (const Sizes& sizes : all) {
    for (const auto& [name, size] : sizes) largest[name] = std::max({largest[name], size, 1.0});
  }
  std::map<std::string, std::tuple<double, double, size_t>> best;
  for (size_t index = 0; index < all.size(); ++index) {
    double together = 0;
    for (const auto& [name, size] : all[index]) together += size / largest[name];
    best[""] = std::max(best[""], {together, together, index});
    for (const auto& [name, size] : all[index]) {
      best[name] = std::max(best[name], {size, together, index});
    }
  }
  std::vector<size_t> chosen;
  for (const auto& [name, entry] : best) {
    if (!std::ranges::contains(chosen, std::get<2>(entry))) chosen.push_back(std::get<2>(entry));
  }
  return chosen;
}

// All the crowds on one stage.
class Candidates {
 public:
  void add(const Share& share, const Crowd& crowd) {
    crowds_.emplace_back(&share, &crowd);
    Bulk& sum = bulks_.emplace_back();
    for (const auto& [place, weight] : crowd.members) {
      sum = {sum.tokens + weight * share.bulks[place].tokens,
             sum.grid + weight * share.bulks[place].grid};
    }
  }

  // The likeliest first, out of about `collated`. Runners-up follow until there are `fewest`.
  std::vector<Trial> heaviest(const Task& task, int64_t collated, int64_t fewest,
                              bool keeps_places) const {
    std::vector<Trial> trials;
    std::vector<Sizes> sizes;
    for (const size_t index : short_list(bulks_, std::clamp<int64_t>(collated / 3, 2, 64))) {
      const auto& [share, crowd] = crowds_[index];
      Trial& trial = trials.emplace_back();
      trial.counts = task.counts(*share->step);
      trial.pieces.resize(keeps_places ? share->pieces.size() : 1);
      sizes.emplace_back();
      for (const auto& [place, weight] : crowd->members) {
        const std::vector<Example> examples = examples_of(share->pieces[place], *share->step);
        const Value& piece = trial.pieces[keeps_places ? place : 0] = task.collate(examples, 0);
        trial.tokens += total_tokens(examples);
        add_sizes(piece, "/", weight, sizes.back());
      }
    }
    std::vector<Trial> chosen;
    while (!trials.empty() && std::ssize(chosen) < std::max<int64_t>(fewest, 1)) {
      std::vector<size_t> indices = extremes(sizes);
      for (const size_t index : indices) chosen.push_back(std::move(trials[index]));
      std::ranges::sort(indices, std::greater());
      for (const size_t index : indices) {
        trials.erase(trials.begin() + static_cast<int64_t>(index));
        sizes.erase(sizes.begin() + static_cast<int64_t>(index));
      }
    }
    return chosen;
  }

 private:
  std::vector<std::pair<const Share*, const Crowd*>> crowds_;
  std::vector<Bulk> bulks_;
};

}  // namespace

Heaviest heaviest_in_training(const Job& job, const Steps& steps, int workers, int64_t piece_tokens,
                              const Layout& layout) {
  Heaviest result;
  const std::vector<Share> shares = shares_of(steps, workers, piece_tokens);
  std::map<size_t, std::vector<Crowd>> crowds;  // by the number of pieces
  std::map<size_t, Candidates> stages;
  for (const Share& share : shares) {
    const size_t pieces = share.pieces.size();
    if (!crowds.contains(pieces)) crowds[pieces] = crowds_of(job.model, layout, pieces);
    for (const Crowd& crowd : crowds[pieces]) stages[crowd.stage].add(share, crowd);
    int64_t tokens = 0;
    for (const Bulk& bulk : share.bulks) {
      result.piece_tokens = std::max<int64_t>(result.piece_tokens, std::llround(bulk.tokens));
      tokens += std::llround(bulk.tokens);
    }
    result.share_tokens = std::max(result.share_tokens, tokens);
  }
  // In one trial for each stage.
  const auto pieces = static_cast<int64_t>(layout.in_flight * stages.size());
  for (const auto& [stage, candidates] : stages) {
    const int64_t most = kMostRehearsedBlocks / (pieces * std::ssize(job.model.blocks));
    // Weights of pieces in flight together are rough, so the first choice is less sure.
    const bool overlaps = layout.in_flight > 1;
    std::vector<Trial> trials =
        candidates.heaviest(*job.task, kMostCollatedTokens / (pieces * result.piece_tokens + 1),
                            overlaps ? most / 3 : 1, overlaps);
    result.trials.append_range(trials | std::views::take(std::max<int64_t>(most, 1)));
  }
  return result;
}

Steps heaviest_in_evaluation(const Steps& rounds, int workers, int64_t piece_tokens) {
  const std::vector<Share> shares = shares_of(rounds, workers, piece_tokens);
  std::vector<std::pair<const Share*, const Piece*>> pieces;
  std::vector<Bulk> bulks;
  for (const Share& share : shares) {
    for (const Piece& piece : share.pieces) pieces.emplace_back(&share, &piece);
    bulks.append_range(share.bulks);
  }
  Steps chosen;
  for (const size_t index : short_list(bulks, 1)) {
    chosen.push_back(examples_of(*pieces[index].second, *pieces[index].first->step));
  }
  return chosen;
}

}  // namespace quadriga
