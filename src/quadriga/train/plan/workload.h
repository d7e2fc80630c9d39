#pragma once

#include <map>

#include "quadriga/train/options.h"
#include "quadriga/train/plan/heaviest.h"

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
  // Those of one evaluation and one prediction, spread over the run's steps if it has any.
  double evaluated_tokens() const { return evaluated_tokens_; }

  const Heaviest& heaviest(int workers, int64_t piece_tokens, const Layout& layout) const;
  Steps heaviest_to_evaluate(int workers, int64_t piece_tokens) const;

 private:
  const Job& job_;
  Steps steps_;
  double tokens_ = 0;
  double examples_ = 0;
  double evaluated_tokens_ = 0;
  mutable std::map<std::tuple<int, int64_t, size_t, bool, std::vector<size_t>>, Heaviest> known_;
};

}  // namespace quadriga
