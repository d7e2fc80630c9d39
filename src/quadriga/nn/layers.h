#pragma once

#include <string>
#include <vector>

#include "quadriga/kernels/norm.h"
#include "quadriga/nn/block.h"

// The named weights that blocks are made of. Each declares its parameters in its owner, and says
// which of them decay: as in the Trainer, neither biases nor norms do.
namespace quadriga {

struct Linear {
  // Several names make one product, with `out` outputs for each, side by side.
  Linear(Block& owner, const std::vector<std::string>& names, int64_t in, int64_t out);

  at::Tensor operator()(const at::Tensor& x) const;
  // For when the next kernel adds the bias.
  at::Tensor without_bias(const at::Tensor& x) const;

  Parameter& weight;
  Parameter& bias;
};

struct LayerNorm {
  LayerNorm(Block& owner, const std::string& name, int64_t width, double norm_epsilon);

  at::Tensor operator()(const at::Tensor& x, const Residual& residual = {}) const;

  Parameter& gain;
  Parameter& shift;
  double epsilon;
};

// A place in a model where dropout applies. It is active when the state holds "keys".
class DropoutSite {
 public:
  // `name` is unique in the model.
  DropoutSite(const std::string& name, double probability);

  Dropout in(const Value& state) const;

 private:
  uint32_t site_;
  double probability_;
};

}  // namespace quadriga
