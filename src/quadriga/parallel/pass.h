#pragma once

#include <vector>

#include "quadriga/nn/block.h"
#include "quadriga/nn/executor.h"

namespace quadriga {

// One piece's way through a model and back, a block at a time. The state is detached between
// blocks, so each has a graph of its own, and the executor can act between any two of them.
class Pass {
 public:
  explicit Pass(Value piece) : state_(std::move(piece)) {}

  void forward(const Block& block);

  // After the last block: the piece's share of the step's loss, a scalar. This is the one place
  // where a term is divided by its count.
  at::Tensor loss(const Terms& counts);

  // Takes back the latest block that has not been taken back, and frees its activations.
  void backward();

 private:
  // The tensors that left a block, and the leaves that stand in for them from there on.
  struct Boundary {
    const Block* block;
    std::vector<at::Tensor> outputs;
    std::vector<at::Tensor> leaves;
  };

  Value state_;
  std::vector<Boundary> boundaries_;
};

}  // namespace quadriga
