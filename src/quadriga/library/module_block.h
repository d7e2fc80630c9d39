#pragma once

#include "quadriga/library/module.h"
#include "quadriga/nn/block.h"

namespace quadriga {

inline const std::string kModuleTerm = "loss";

// Runs `module` with its matrix products in `type`, as torch.autocast does.
Module::Output forward_in(c10::ScalarType type, c10::Device device, Module& module,
                          const Value& batch, Module::Mode mode);

// Backward from `loss`. Gives each of `leaves` that got a gradient to `take`, by its place, and
// leaves none behind.
void take_gradients(const at::Tensor& loss, const NamedTensors& leaves,
                    const std::function<void(size_t leaf, const at::Tensor& gradient)>& take);

// PyTorch's own dropout then follows from `key`, as long as no other worker draws on the device.
void seed_generator(c10::Device device, int64_t key);

// A user's module as a model's one block. It reads the "batch", the "weight" that turns the batch's
// loss into a sum, and in training a "key". It leaves "loss" and, if it is to, "outputs".
class ModuleBlock final : public Block {
 public:
  struct Settings {
    c10::Device device;
    c10::ScalarType product_type;
    Module::Mode evaluation_mode;
  };
  // Has a parameter for each of `trained`.
  ModuleBlock(Module& module, NamedTensors trained, const Settings& settings);

  void forward(Value& state) const override;
  Cost cost(const PieceShape& /*shape*/) const override { return {}; }

 private:
  Module& module_;
  NamedTensors trained_;
  Settings settings_;
};

}  // namespace quadriga
