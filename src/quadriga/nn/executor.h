#pragma once

#include <map>
#include <string>
#include <vector>

#include "quadriga/data/value.h"

namespace quadriga {

// A number for each term of a loss, by the term's name.
using Terms = std::map<std::string, double>;

// Runs a model, block by block. It alone knows where the blocks are, and it alone starts the
// collectives of a step, so each strategy is one Executor that works for every model.
class Executor {
 public:
  virtual ~Executor() = default;

  // Gives the parameters their gradient buffers. Once, before the first step.
  virtual void prepare_training() = 0;

  // Forward and backward over this worker's `pieces` of a step, of which there may be none.
  // `counts` are those of the whole step. Returns the step's loss, the sum over its terms of
  // sum / count, and leaves that loss's gradient in each parameter that any worker used.
  virtual double compute_gradients(const std::vector<Value>& pieces, const Terms& counts) = 0;

  // Forward only. Returns the last block's state, on the host.
  virtual Value infer(const Value& piece) = 0;
};

}  // namespace quadriga
