#pragma once

#include "quadriga/library/user_model.h"
#include "quadriga/nn/executor.h"
#include "quadriga/nn/model.h"

namespace quadriga {

// A model of blocks, which every strategy can spread over devices. Its last block is the loss: see
// nn/block.h. Workers call these at the same time.
struct BlockRecipe {
  // Builds it anew, without storage.
  std::function<Model()> make_model;
  // Fills one of its tensors with the values that it starts from. Once for each.
  std::function<void(const std::string& name, const at::Tensor& tensor)> start;
  // What each term of the loss is divided by, as far as these examples go.
  std::function<Terms(std::span<const Example> examples)> counts;
  // The state that the first block reads. `step_key` comes in training only, and is for dropout.
  std::function<Value(std::span<const Example> examples, std::optional<uint32_t> step_key)> collate;
  // From the state that the last block left, now on the host: lists or tensors with an entry for
  // each example. Only metrics and predictions need it.
  std::function<Value(std::span<const Example> examples, const Value& state)> outputs;
};

std::shared_ptr<UserModel> from_blocks(BlockRecipe recipe);

}  // namespace quadriga
