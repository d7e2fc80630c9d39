#pragma once

#include "quadriga/nn/block.h"

namespace quadriga {

// A list of blocks. It has no forward of its own: an Executor runs it.
struct Model {
  std::vector<std::unique_ptr<Block>> blocks;

  // Each once, in the order of first use.
  std::vector<Parameter*> parameters() const;
  int64_t elements() const;
  Cost cost(const PieceShape& shape) const;

  // Gives every parameter uninitialised fp32 storage.
  void allocate(c10::Device device) const;
  // Views of the weights, under their Hugging Face names and in their Hugging Face shapes.
  NamedTensors tensors() const;
};

}  // namespace quadriga
