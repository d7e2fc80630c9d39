#pragma once

#include <vector>

#include "quadriga/nn/block.h"
#include "quadriga/nn/executor.h"

namespace quadriga {

// Moves every tensor of a state, at any depth, but for those in its "cache".
void move_state(Value& state, c10::Device device);

// The block's forward. The state is left with no view of a weight, which may be gone afterwards.
void run_block(const Block& block, Value& state);

// One piece's way through a model and back, a block at a time. The state is detached between
// blocks, so each has a graph of its own, and the executor can act between any two of them.
class Pass {
 public:
  // This is the one place where a term is divided by its count.
  Pass(Value piece, c10::Device device, const Terms& counts);

  // Takes the state to `device` first. A block that is to be recomputed keeps its input alone.
  void forward(const Block& block, c10::Device device, bool recompute);

  // After the last block: the piece's share of the step's loss, a scalar.
  at::Tensor loss();

  // Takes back the latest block that has not been taken back, and frees its activations.
  void backward();

 private:
  // The tensors that left a block or a move, and the leaves that stand in for them from there on.
  struct Boundary {
    const Block* block = nullptr;  // none for a move
    std::vector<at::Tensor> outputs;
    std::vector<at::Tensor> leaves;
    std::optional<Value> input;  // in place of the outputs
  };

  Boundary& detach_state(const Block* block);
  void take_back();

  Value state_;
  c10::Device device_;
  Value slopes_;
  std::vector<Boundary> boundaries_;
};

}  // namespace quadriga
