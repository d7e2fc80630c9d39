#pragma once

#include "quadriga/nn/block.h"

namespace quadriga {

// A list of blocks. It has no forward of its own: an Executor runs it.
struct Model {
  std::vector<std::unique_ptr<Block>> blocks;
  // From the first block on. Once they have left the state a "source", they are passed over.
  size_t encoder_blocks = 0;
  bool has_decoder = false;
  bool overflows_fp16 = false;  // its activations are known to
  // One block that runs a user's module. It cannot be cut, rehearsed or recomputed.
  bool is_foreign = false;

  // Each once, in the order of first use.
  std::vector<Parameter*> parameters() const;
  int64_t elements() const;
  int64_t elements(Parameter::Role role) const;
  Cost cost(const PieceShape& shape) const;
  // Those of all parameters, in their order.
  std::vector<TensorName> tensors() const;
};

}  // namespace quadriga
