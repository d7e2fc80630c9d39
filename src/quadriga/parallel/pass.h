#pragma once

#include <vector>

#include "quadriga/nn/block.h"
#include "quadriga/nn/executor.h"

namespace quadriga {

// One piece's way through a model and back, a block at a time. The state is detached between
// blocks, so each has a graph of its own, and the executor can act between any two of them.
class Pass {
 public:
  // This is the one place where a term is divided by its count.
  Pass(Value piece, const Terms& counts);

  void forward(const Block& block);

  // After the last block: the piece's share of the step's loss, a scalar.
  at::Tensor loss();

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
  Value slopes_;
  std::vector<Boundary> boundaries_;
};

}  // namespace quadriga
