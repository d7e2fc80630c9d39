#include "quadriga/nn/search/ranking.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

namespace quadriga::search {
namespace {

constexpr int64_t kGroupSize = 16;
// Tokens fetched beyond the expected depth, which a tie at that depth would otherwise cost a fetch.
constexpr int64_t kSpare = 3;
constexpr int64_t kGrowth = 16;

// The `count` highest scores of each row and their columns, in any order: both [rows, count].
// topk on the CPU handles one score at a time. Columns are therefore dealt into groups, whose
// maxima take one vectorised pass, and only the `count` best groups can hold what is wanted.
std::tuple<at::Tensor, at::Tensor> highest(const at::Tensor& scores, int64_t count) {
  const auto top = [&](const at::Tensor& x) { return x.topk(count, 1, true, /*sorted=*/false); };
  const int64_t rows = scores.size(0);
  const int64_t groups = scores.size(1) / kGroupSize;
  if (groups < 4 * count) return top(scores);

  const int64_t dealt = groups * kGroupSize;
  const at::Tensor maxima = scores.narrow(1, 0, dealt).view({rows, kGroupSize, groups}).amax(1);
  const at::Tensor best = std::get<1>(top(maxima));
  const at::Tensor members = best.unsqueeze(2) + at::arange(0, dealt, groups, best.options());
  const at::Tensor left_over = at::arange(dealt, scores.size(1), best.options());
  const at::Tensor columns = at::cat({members.flatten(1), left_over.expand({rows, -1})}, 1);
  const auto [values, places] = top(scores.gather(1, columns));
  return {values, columns.gather(1, places)};
}

}  // namespace

Ranking::Ranking(const at::Tensor& scores, int64_t expected_depth)
    : scores_(scores), heads_(scores.size(0)) {
  fetch(0, scores.size(0), expected_depth + kSpare);
}

std::optional<Ranked> Ranking::at(int64_t row, int64_t rank) {
  const Head& head = heads_[row];
  while (rank >= std::ssize(head.tokens)) {
    if (head.is_whole) return std::nullopt;
    fetch(row, 1, head.fetched * kGrowth);
  }
  return head.tokens[rank];
}

void Ranking::fetch(int64_t first_row, int64_t rows, int64_t count) {
  count = std::min(count, scores_.size(1));
  const auto [values, columns] = highest(scores_.narrow(0, first_row, rows), count);
  const at::Tensor host_values = values.cpu();
  const at::Tensor host_columns = columns.cpu();
  const auto value = host_values.accessor<float, 2>();
  const auto column = host_columns.accessor<int64_t, 2>();

  for (int64_t row = 0; row < rows; ++row) {
    Head& head = heads_[first_row + row];
    head = {.fetched = count, .is_whole = true};
    std::vector<Ranked> tokens(count);
    for (int64_t i = 0; i < count; ++i) {
      tokens[i] = {static_cast<int32_t>(column[row][i]), value[row][i]};
    }
    if (std::ranges::any_of(tokens, [](Ranked x) { return std::isnan(x.score); })) continue;
    std::ranges::sort(tokens, {}, [](Ranked x) { return std::pair(-x.score, x.token); });

    // Tokens that were left behind may equal the last one, so its equals have no known rank.
    const float last = tokens.back().score;
    const bool is_forbidden = last == -std::numeric_limits<float>::infinity();
    head.is_whole = is_forbidden || count == scores_.size(1);
    if (is_forbidden || !head.is_whole) {
      std::erase_if(tokens, [&](Ranked x) { return x.score == last; });
    }
    head.tokens = std::move(tokens);
  }
}

}  // namespace quadriga::search
