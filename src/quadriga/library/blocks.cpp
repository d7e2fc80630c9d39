#include "quadriga/library/blocks.h"

#include <ATen/ops/empty.h>

#include "quadriga/base/error.h"
#include "quadriga/library/blocks_task.h"

namespace quadriga {
namespace {

class RecipeTask final : public BlocksTask {
 public:
  RecipeTask(const Assignment& assignment, const NamedTensors& tensors, const BlockRecipe& recipe)
      : BlocksTask(assignment, tensors), recipe_(recipe) {
    if (wants_outputs() && !recipe.outputs) {
      throw UserError("metrics and predictions need the model's outputs, and its recipe gives none",
                      "Set the BlockRecipe's outputs.");
    }
  }

  Model make_model() override { return recipe_.make_model(); }
  Terms counts(std::span<const Example> examples) const override {
    return recipe_.counts(examples);
  }
  Value collate(std::span<const Example> examples,
                std::optional<uint32_t> step_key) const override {
    return recipe_.collate(examples, step_key);
  }

 private:
  Batch run(std::span<const Example> examples, Executor& executor) const override {
    const Value state = executor.infer(collate(examples, std::nullopt));
    return {wants_outputs() ? recipe_.outputs(examples, state) : Value(),
            state.contains("loss") ? state.at("loss").as<Value::Map>() : Value::Map()};
  }

  const BlockRecipe& recipe_;
};

class BlockModel final : public UserModel {
 public:
  explicit BlockModel(BlockRecipe recipe) : recipe_(std::move(recipe)) {
    const Model model = recipe_.make_model();
    for (const Parameter* parameter : model.parameters()) {
      for (const TensorName& part : parameter->parts()) {
        const at::Tensor tensor = at::empty(part.stored_shape());
        recipe_.start(part.name, tensor);
        tensor.set_requires_grad(parameter->role() == Parameter::Role::kTrained);
        tensors_.push_back({part.name, tensor});
      }
    }
  }

  NamedTensors tensors() const override { return tensors_; }
  std::unique_ptr<UserTask> task(const Assignment& assignment) override {
    return std::make_unique<RecipeTask>(assignment, tensors_, recipe_);
  }

 private:
  BlockRecipe recipe_;
  NamedTensors tensors_;
};

}  // namespace

std::shared_ptr<UserModel> from_blocks(BlockRecipe recipe) {
  return std::make_shared<BlockModel>(std::move(recipe));
}

}  // namespace quadriga
