#include "quadriga/data/chunks.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace quadriga {
namespace {

// For each place in `longest_first`, the size of the piece that starts there in the cheapest cut of
// the rest.
std::vector<size_t> cheapest_sizes(std::span<const Example> step, const Piece& longest_first,
                                   size_t most, int64_t overhead) {
  std::vector<size_t> sizes(step.size());
  std::vector<int64_t> costs(step.size() + 1, INT64_MAX);
  costs.back() = 0;
  for (size_t first = step.size(); first-- > 0;) {
    for (size_t size = std::min(most, step.size() - first); size > 0; --size) {
      const int64_t padded = static_cast<int64_t>(size) * step[longest_first[first]].tokens;
      const int64_t cost = overhead + padded + costs[first + size];
      if (cost >= costs[first]) continue;
      costs[first] = cost;
      sizes[first] = size;
    }
  }
  return sizes;
}

int64_t padded_tokens(const Piece& piece, std::span<const Example> step) {
  int64_t longest = 1;
  for (const size_t member : piece) longest = std::max(longest, step[member].tokens);
  return longest * std::ssize(piece);
}

}  // namespace

std::vector<std::vector<Piece>> cut_into_chunks(std::span<const Example> step, int workers,
                                                const Chunking& chunking) {
  Piece order = order_of(step.size(), std::nullopt);
  size_t most = chunking.examples;
  if (!chunking.is_exact) most = std::min(most, (step.size() + workers - 1) / workers);
  std::vector<size_t> sizes(step.size(), most);
  if (chunking.overhead) {
    std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return step[i].tokens; });
    sizes = cheapest_sizes(step, order, most, *chunking.overhead);
  }
  std::vector<Piece> pieces;
  for (size_t first = 0; first < step.size(); first += sizes[first]) {
    const auto members =
        std::span(order).subspan(first, std::min(sizes[first], step.size() - first));
    std::ranges::sort(pieces.emplace_back(members.begin(), members.end()));
  }
  const auto work_of = [&](const Piece& piece) { return padded_tokens(piece, step); };
  if (chunking.overhead) std::ranges::stable_sort(pieces, std::greater(), work_of);

  std::vector<std::vector<Piece>> cut(workers);
  std::vector<int64_t> loads(workers);
  for (Piece& piece : pieces) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += work_of(piece) + chunking.overhead.value_or(0);
    cut[lightest - loads.begin()].push_back(std::move(piece));
  }
  return cut;
}

std::vector<Example> read_chunks(const ExampleSource::Cursor& cursor, int workers,
                                 const Chunking& chunking) {
  std::vector<Example> round;
  while (std::ssize(round) < chunking.examples * workers * kPiecesInRound) {
    std::optional<Example> example = cursor();
    if (!example) break;
    round.push_back(std::move(*example));
  }
  return round;
}

}  // namespace quadriga
