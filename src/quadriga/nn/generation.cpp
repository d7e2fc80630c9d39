#include "quadriga/nn/generation.h"

#include <ATen/ops/tensor.h>

#include <numeric>

#include "quadriga/kernels/cached_attention.h"

namespace quadriga {
namespace {

// For each row, its entries in a cache.
using Entries = std::vector<std::vector<int64_t>>;

void add_row(Entries& rows, int64_t first, int64_t count) {
  std::vector<int64_t>& row = rows.emplace_back(count);
  std::iota(row.begin(), row.end(), first);
}

Entries follow(const Entries& rows, const std::vector<int64_t>& parents) {
  Entries children;
  children.reserve(parents.size());
  for (const int64_t parent : parents) children.push_back(rows[parent]);
  return children;
}

History history_of(const Entries& rows) {
  std::vector<int64_t> lengths;
  for (const auto& row : rows) lengths.push_back(std::ssize(row));
  const int64_t longest = std::ranges::max(lengths);
  std::vector<int64_t> grid(rows.size() * longest);
  for (int64_t i = 0; i < std::ssize(rows); ++i) std::ranges::copy(rows[i], &grid[i * longest]);
  return {at::tensor(grid).view({-1, longest}), at::tensor(lengths)};
}

class Generation {
 public:
  Generation(Executor& executor, const std::vector<Prompt>& prompts) : executor_(executor) {
    PackedIds sources;
    PackedIds starts;
    std::vector<int64_t> last_rows;
    for (const Prompt& prompt : prompts) {
      add_row(sources_, sources.size(), std::ssize(prompt.source));
      add_row(pasts_, starts.size(), std::ssize(prompt.ids));
      sources.add(0, prompt.source);
      starts.add(0, prompt.ids);
      last_rows.push_back(starts.size() - 1);
    }
    used_ = starts.size();
    Value piece = starts.state();
    piece["output_rows"] = at::tensor(last_rows);
    piece["cache"]["used"] = int64_t{0};
    if (sources.size() > 0) {
      Value target = std::exchange(piece, sources.state());
      piece["target"] = std::move(target);
    }
    state_ = executor_.place(piece);
    executor_.advance(state_);
  }

  const at::Tensor& logits() const { return state_.tensor("logits"); }

  void step(const Search::Rows& rows) {
    Value cache = state_.at("cache");
    cache["used"] = used_;
    pasts_ = follow(pasts_, rows.parents);
    for (auto& past : pasts_) past.push_back(used_++);
    const History history = history_of(pasts_);
    Value piece = Value::Map{{"ids", at::tensor(rows.tokens)},
                             {"history", history.value()},
                             {"sequences", Value::Map{{"positions", history.lengths.sub(1)},
                                                      {"longest", history.entries.size(1)}}}};
    if (state_.contains("source")) {
      sources_ = follow(sources_, rows.parents);
      piece["source"]["history"] = history_of(sources_).value();
    }
    state_ = executor_.place(piece);
    state_["cache"] = std::move(cache);
    executor_.advance(state_);
  }

 private:
  Executor& executor_;
  Value state_;
  Entries pasts_, sources_;
  int64_t used_ = 0;
};

}  // namespace

std::vector<Generated> generate(Executor& executor, const SearchSettings& settings,
                                const std::vector<Prompt>& prompts) {
  Generation generation(executor, prompts);
  Search search(settings, prompts);
  for (Search::Rows rows = search.advance(generation.logits()); !rows.tokens.empty();
       rows = search.advance(generation.logits())) {
    generation.step(rows);
  }
  return search.results();
}

}  // namespace quadriga
