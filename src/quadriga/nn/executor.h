#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "quadriga/data/value.h"
#include "quadriga/kernels/parameter.h"

namespace quadriga {

// A number for each term of a loss, by the term's name.
using Terms = std::map<std::string, double>;

// Some worker's device had too little memory for a piece. All workers throw it for the same step,
// with the step's collectives finished.
class PieceTooLarge : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Runs a model, block by block. It alone knows where the blocks and their weights are, and it alone
// starts the collectives of a step, so every strategy works for every model.
class Executor {
 public:
  using Update = std::function<void(const std::vector<Parameter*>&)>;

  virtual ~Executor() = default;

  // What this worker holds of the weights, to read or to write between steps.
  enum class Which : uint8_t { kAll, kStored };  // the second leaves out an adapter's base
  virtual Portions weights(Which which) = 0;

  // Gives the parameters that are to be trained their gradient buffers. Once, before the first
  // step.
  virtual void prepare_training() = 0;

  // All workers offer collated pieces like those that training will bring, in case it helps.
  virtual void foresee(const std::function<std::optional<Value>()>& /*next_piece*/) {}

  // Starts a collated piece on its way to where the first block reads it. The host does not wait.
  virtual Value place(const Value& piece) const = 0;

  // Forward and backward over this worker's placed `pieces` of a step, of which there may be none.
  // An empty Value among them only keeps a place in a pipeline's order.
  // `counts` are those of the whole step, whose loss is the sum over its terms of sum / count.
  // Leaves that loss's gradient in the share of each parameter that any worker used.
  struct Outcome {
    // Double scalars that add up over the workers. They are still on a device, since the host has
    // not waited for it.
    at::Tensor loss;
    at::Tensor squared_norm;
  };
  virtual Outcome compute_gradients(const std::vector<Value>& pieces, const Terms& counts) = 0;

  // From now on a step holds fewer activations. Says by what means; nothing if there is none left.
  virtual std::optional<std::string> hold_less() = 0;

  // Has `update` change every trained parameter once, and hands the new weights round. It works on
  // their shares, unless it `needs_whole` values and gradients.
  virtual void update(const Update& update, bool needs_whole) = 0;

  // On a lazy device, those two have only been recorded in part. All workers call this next, and
  // only then read an Outcome.
  virtual void start_work() {}

  // Forward only, on a placed state, which stays on the last block's device. Its "cache" is not
  // moved, so what a block puts there stays beside that block.
  virtual void advance(Value& state) = 0;
  // Workers may advance unequally often, but then all call this before any other collective.
  virtual void wait_for_other_workers() = 0;

  // The same on a collated piece. Returns the last block's state, on the host.
  Value infer(const Value& piece) {
    Value state = place(piece);
    advance(state);
    return state.to(c10::kCPU);
  }
};

}  // namespace quadriga
