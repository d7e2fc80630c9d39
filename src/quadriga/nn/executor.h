#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "quadriga/data/value.h"

namespace quadriga {

// A number for each term of a loss, by the term's name.
using Terms = std::map<std::string, double>;

// Some worker's device had too little memory for a piece. All workers throw it for the same step,
// with the step's collectives finished.
class PieceTooLarge : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Runs a model, block by block. It alone knows where the blocks are, and it alone starts the
// collectives of a step, so each strategy is one Executor that works for every model.
class Executor {
 public:
  virtual ~Executor() = default;

  // Gives the parameters that are to be trained their gradient buffers. Once, before the first
  // step.
  virtual void prepare_training() = 0;

  // Starts a collated piece on its way to where the first block reads it. The host does not wait.
  virtual Value place(const Value& piece) const = 0;

  // Forward and backward over this worker's placed `pieces` of a step, of which there may be none.
  // `counts` are those of the whole step, whose loss is the sum over its terms of sum / count.
  // Leaves that loss's gradient in each parameter that any worker used, and returns this worker's
  // share of it: a scalar that is still on its device, since the host has not waited for that.
  virtual at::Tensor compute_gradients(const std::vector<Value>& pieces, const Terms& counts) = 0;

  // Forward only, on a placed state, which stays on its device.
  virtual void advance(Value& state) = 0;

  // The same on a collated piece. Returns the last block's state, on the host.
  Value infer(const Value& piece) {
    Value state = place(piece);
    advance(state);
    return state.to(c10::kCPU);
  }
};

}  // namespace quadriga
