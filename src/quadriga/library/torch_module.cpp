#include "quadriga/library/torch_module.h"

#include "quadriga/base/error.h"

namespace quadriga {
namespace {

class TorchModule final : public Module {
 public:
  explicit TorchModule(TorchRecipe recipe) : recipe_(std::move(recipe)) {}

  NamedTensors tensors() const override {
    NamedTensors all;
    for (const auto& item : recipe_.module->named_parameters()) {
      const bool decays = item->dim() > 1 && !item.key().contains("bias");
      all.push_back({item.key(), item.value(), NamedTensor::Kind::kParameter, decays});
    }
    for (const auto& item : recipe_.module->named_buffers()) {
      all.push_back({item.key(), item.value(), NamedTensor::Kind::kBuffer});
    }
    return all;
  }

  std::unique_ptr<Module> replicate() const override {
    TorchRecipe other = recipe_;
    other.module = recipe_.make_another ? recipe_.make_another() : nullptr;
    if (!other.module || other.module == recipe_.module) {
      throw UserError(
          "several devices need a module each, and the recipe makes no other",
          "Give it a make_another that builds a new one, or give --devices one device.");
    }
    return std::make_unique<TorchModule>(std::move(other));
  }

  Output forward(const Value& batch, Mode mode) override {
    recipe_.module->train(mode == Mode::kTrain || mode == Mode::kProbe);
    if (mode == Mode::kProbe) {
      for (const auto& part : recipe_.module->modules(/*include_self=*/false)) {
        if (part->name().contains("Dropout")) part->eval();
      }
    }
    return recipe_.loss(*recipe_.module, batch);
  }

 private:
  TorchRecipe recipe_;
};

}  // namespace

std::shared_ptr<ModuleModel> from_torch(const TorchRecipe& recipe) {
  return std::make_shared<ModuleModel>(std::make_unique<TorchModule>(recipe), recipe.collate);
}

}  // namespace quadriga
