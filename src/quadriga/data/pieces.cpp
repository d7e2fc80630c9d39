#include "quadriga/data/pieces.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <queue>

namespace quadriga {
namespace {

// Deals `members`, longest first, each to the lightest of `count` groups. One that would take even
// that group past `most_tokens` starts another. Groups keep the order of `members`.
std::vector<Piece> deal(std::span<const Example> step, const Piece& members, size_t count,
                        int64_t most_tokens) {
  using Load = std::pair<int64_t, size_t>;  // tokens, group
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (size_t group = 0; group < count; ++group) loads.emplace(0, group);
  std::vector<Piece> groups(count);
  for (const size_t member : members) {
    auto [tokens, group] = loads.top();
    if (tokens > 0 && step[member].tokens > most_tokens - tokens) {
      tokens = 0;
      group = groups.size();
      groups.emplace_back();
    } else {
      loads.pop();
    }
    groups[group].push_back(member);
    loads.emplace(tokens + step[member].tokens, group);
  }
  return groups;
}

}  // namespace

std::vector<std::vector<Piece>> cut_step(std::span<const Example> step, int workers,
                                         int64_t most_tokens) {
  Piece longest_first(step.size());
  std::iota(longest_first.begin(), longest_first.end(), 0);
  std::ranges::stable_sort(longest_first, std::greater(), [&](size_t i) { return step[i].tokens; });

  std::vector<std::vector<Piece>> cut;
  for (const Piece& share :
       deal(step, longest_first, workers, std::numeric_limits<int64_t>::max())) {
    int64_t tokens = 0;
    for (const size_t member : share) tokens += std::min(step[member].tokens, most_tokens);
    const int64_t fewest = std::max<int64_t>(tokens - 1, 0) / most_tokens + 1;
    std::vector<Piece> pieces = deal(step, share, fewest, most_tokens);
    std::erase(pieces, Piece());
    for (Piece& piece : pieces) std::ranges::sort(piece);
    cut.push_back(std::move(pieces));
  }
  return cut;
}

std::vector<Example> read_round(const ExampleSource::Cursor& cursor, int workers,
                                int64_t most_tokens) {
  const int64_t wanted = most_tokens * workers * kPiecesInRound;
  std::vector<Example> round;
  // Stopping short of the limit leaves room to balance the pieces without adding one.
  for (int64_t tokens = 0; tokens <= wanted * 7 / 8;) {
    std::optional<Example> example = cursor();
    if (!example) break;
    tokens += std::max<int64_t>(example->tokens, 1);
    round.push_back(std::move(*example));
  }
  return round;
}

std::vector<Example> examples_of(const Piece& piece, std::span<const Example> step) {
  std::vector<Example> examples;
  examples.reserve(piece.size());
  for (const size_t member : piece) examples.push_back(step[member]);
  return examples;
}

int64_t total_tokens(std::span<const Example> examples) {
  int64_t tokens = 0;
  for (const Example& example : examples) tokens += example.tokens;
  return tokens;
}

}  // namespace quadriga
