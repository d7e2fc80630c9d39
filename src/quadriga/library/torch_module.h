#pragma once

#include <torch/nn/module.h>

#include "quadriga/library/module.h"

namespace quadriga {

struct TorchRecipe {
  // Trained in place.
  std::shared_ptr<torch::nn::Module> module;
  // Another of the same build, for each further worker of this process. It gets the first's
  // weights.
  std::function<std::shared_ptr<torch::nn::Module>()> make_another;
  Collate collate;
  // Runs `module`, which is the above or one of the others, on a batch on its device.
  std::function<Module::Output(torch::nn::Module& module, const Value& batch)> loss;
};

// Matrices and tables decay, unless "bias" is in their name.
std::shared_ptr<ModuleModel> from_torch(const TorchRecipe& recipe);

}  // namespace quadriga
