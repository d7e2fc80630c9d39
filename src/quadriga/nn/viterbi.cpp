#include "quadriga/nn/viterbi.h"

#include <algorithm>

namespace quadriga {
namespace {

// Finite, so that paths with forbidden moves can still be ranked.
double bounded(float score) { return std::max<double>(score, -1e9); }

}  // namespace

std::vector<int64_t> best_path(const at::Tensor& emissions, const ChainScores& scores) {
  const int64_t words = emissions.size(0);
  const int64_t labels = emissions.size(1);
  if (words == 0) return {};
  const auto emission = emissions.accessor<float, 2>();
  const auto transition = scores.transitions.accessor<float, 2>();
  const auto start = scores.start.accessor<float, 1>();
  const auto end = scores.end.accessor<float, 1>();

  std::vector<double> best(labels);
  std::vector<double> next(labels);
  std::vector<int32_t> came_from(words * labels);
  for (int64_t to = 0; to < labels; ++to) best[to] = bounded(start[to]) + emission[0][to];
  for (int64_t word = 1; word < words; ++word) {
    for (int32_t from = 0; from < labels; ++from) {
      for (int64_t to = 0; to < labels; ++to) {
        const double score = best[from] + bounded(transition[from][to]) + emission[word][to];
        if (from == 0 || score > next[to]) {
          next[to] = score;
          came_from[word * labels + to] = from;
        }
      }
    }
    best.swap(next);
  }
  for (int64_t to = 0; to < labels; ++to) best[to] += bounded(end[to]);

  std::vector<int64_t> path(words);
  path.back() = std::ranges::max_element(best) - best.begin();
  for (int64_t word = words - 1; word > 0; --word) {
    path[word - 1] = came_from[word * labels + path[word]];
  }
  return path;
}

}  // namespace quadriga
