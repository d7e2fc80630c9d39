#pragma once

#include <map>
#include <vector>

#include "quadriga/tasks/task.h"
#include "quadriga/train/options.h"

namespace quadriga {

// What a run will put through its model. Steps follow from the data and the seed alone, so they are
// known before any is taken: all of a short run's, the first of a long one's, and for a stream
// steps like them. The longest example that is known is always among them.
class Workload {
 public:
  Workload(const Job& job, const BatchOptions& batch, int64_t global_batch_size);

  bool trains() const { return !steps_.empty(); }
  // Of a usual step.
  double tokens() const { return tokens_; }
  double examples() const { return examples_; }

  // One collated piece. In a pipeline it has its place in its step, with those that are in flight
  // beside it; the other places are empty.
  struct Trial {
    std::vector<Value> pieces;
    Terms counts;
    int64_t tokens = 0;
  };
  struct Heaviest {
    std::vector<Trial> trials;  // each takes the most memory by some measure
    int64_t piece_tokens = 0;   // in the largest piece
    int64_t share_tokens = 0;   // in the largest share of a step that any worker has
  };
  const Heaviest& heaviest(int workers, int64_t piece_tokens, size_t in_flight) const;

  // A piece as heavy as any in an evaluation; empty if there is none.
  std::vector<Example> evaluation_piece(int workers, int64_t piece_tokens) const;

 private:
  const Task& task_;
  int64_t blocks_;
  std::vector<std::vector<Example>> steps_;
  double tokens_ = 0;
  double examples_ = 0;
  std::vector<Example> to_evaluate_;  // the longest first
  mutable std::map<std::tuple<int, int64_t, size_t>, Heaviest> known_;
};

}  // namespace quadriga
