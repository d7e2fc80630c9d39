#pragma once

#include <vector>

#include "quadriga/parallel/layout.h"
#include "quadriga/tasks/task.h"

// Which of a run's many pieces are worth a rehearsal.
namespace quadriga {

using Steps = std::vector<std::vector<Example>>;

// One collated piece. In a pipeline, several that are in flight together, in their places in their
// step; the other places are empty.
struct Trial {
  std::vector<Value> pieces;
  Terms counts;
  int64_t tokens = 0;
};

struct Heaviest {
  std::vector<Trial> trials;  // each takes the most memory by some measure, on some stage
  int64_t piece_tokens = 0;   // in the largest piece
  int64_t share_tokens = 0;   // in the largest share of a step that any worker has
};

Heaviest heaviest_in_training(const Job& job, const Steps& steps, int workers, int64_t piece_tokens,
                              const Layout& layout);

// The examples of each such piece.
Steps heaviest_in_evaluation(const Steps& rounds, int workers, int64_t piece_tokens);

}  // namespace quadriga
