#include "quadriga/library/stock/model.h"

#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/full.h>
#include <ATen/ops/tensor.h>

#include "quadriga/base/random.h"
#include "quadriga/library/blocks_task.h"
#include "quadriga/library/sources.h"
#include "quadriga/library/stock/unpadding.h"
#include "quadriga/nn/generation.h"

namespace quadriga::stock {
namespace {

// In a piece whose logits over the vocabulary all go to the host.
constexpr int64_t kMostTokensWithLogits = 512;
// transformers' own, where nothing sets a limit.
constexpr int64_t kUsualNewTokens = 20;

class StockTask final : public BlocksTask {
 public:
  StockTask(const Assignment& assignment, const Recipe& recipe)
      : BlocksTask(assignment, recipe.form.tensors), recipe_(recipe), form_(recipe.form) {}

  Model make_model() override { return form_.make_model(); }
  bool generates() const override { return recipe_.search && wants_outputs(); }

  void begin(Engine& engine, const std::vector<Example>& sample) override {
    BlocksTask::begin(engine, sample);
    int64_t& tokens = engine.evaluation_tokens;
    if (generates()) {
      tokens = std::max<int64_t>(tokens / recipe_.search->num_beams, 1);
    } else if (wants_outputs() && form_.head == Form::Head::kLanguage) {
      tokens = std::min(tokens, kMostTokensWithLogits);
    }
  }

  bool counts_pieces() const override { return true; }
  Terms counts(std::span<const Example> /*examples*/) const override { return {{form_.term(), 0}}; }

  Value collate(std::span<const Example> examples,
                std::optional<uint32_t> step_key) const override {
    const PaddedBatch batch(form_, recipe_.collate(examples));
    if (!batch.labels().defined()) {
      throw UserError("a training batch has no labels",
                      "Give each example `labels` or `label`, or use a collator that makes them.");
    }
    if (batch.count() == 0) return {};
    Value state = batch.state(examples, step_key, false);
    state["counts"][form_.term()] = batch.count();
    return state;
  }

 private:
  Batch run(std::span<const Example> examples, Executor& executor) const override {
    const Value collated = recipe_.collate(examples);
    const PaddedBatch batch(form_, collated);
    const bool for_logits = wants_outputs() && !generates();
    Value state;
    if (for_logits || batch.count() > 0)
      state = executor.infer(batch.state(examples, std::nullopt, for_logits));

    Batch result;
    if (batch.count() > 0) {
      result.counts[form_.term()] = batch.count();
      result.loss[form_.term()] =
          state.contains("loss")
              ? state.at("loss").at(form_.term())
              : at::cross_entropy_loss(state.tensor("logits"), batch.targets(), {},
                                       at::Reduction::Sum, -100, form_.label_smoothing);
    }
    if (!wants_outputs()) return result;
    result.outputs = recipe_.keep(collated, for_logits ? batch.padded(state.tensor("logits"))
                                                       : generated(batch, examples, executor));
    return result;
  }

  // After the start token, and padded to the limit, as transformers' trainer gives them.
  at::Tensor generated(const PaddedBatch& batch, std::span<const Example> examples,
                       Executor& executor) const {
    const SearchSettings& search = *recipe_.search;
    const int32_t start = search.decoder_start_token.value_or(search.begin_token.value_or(0));
    const int64_t most =
        std::clamp<int64_t>(search.max_new_tokens.value_or(
                                search.max_length ? *search.max_length - 1 : kUsualNewTokens),
                            1, form_.architecture.last().positions.longest - 1);
    std::vector<Prompt> prompts;
    for (const Example& example : examples) {
      const uint32_t key =
          random::key(assignment().options.trainer.batch.seed, "sampling", example.id);
      prompts.push_back({{start}, batch.source(std::ssize(prompts)), most, key});
    }
    const std::vector<Generated> all = generate(executor, search, prompts);
    at::Tensor ids = at::full({std::ssize(all), most + 1}, form_.pad_token.value_or(0), at::kLong);
    ids.select(1, 0).fill_(start);
    for (int64_t row = 0; row < std::ssize(all); ++row) {
      ids[row].narrow(0, 1, std::ssize(all[row].ids)).copy_(at::tensor(all[row].ids));
    }
    return ids;
  }

  const Recipe& recipe_;
  const Form& form_;
};

class StockModel final : public UserModel {
 public:
  explicit StockModel(Recipe recipe) : recipe_(std::move(recipe)) {}

  NamedTensors tensors() const override { return recipe_.form.tensors; }
  std::unique_ptr<UserTask> task(const Assignment& assignment) override {
    return std::make_unique<StockTask>(assignment, recipe_);
  }

 private:
  Recipe recipe_;
};

}  // namespace

std::shared_ptr<UserModel> make_model(Recipe recipe,
                                      const std::vector<const ExampleSource*>& samples) {
  constexpr size_t kBatch = 64;
  if (recipe.search && !recipe.form.has_both_stacks()) {
    throw UserError("predict_with_generate is for a model with an encoder and a decoder here",
                    "Give tuned_path=False.");
  }
  for (const ExampleSource* sample : samples) {
    const std::vector<Example> all = read_all(*sample);
    for (size_t first = 0; first < all.size(); first += kBatch) {
      const auto some = std::span(all).subspan(first, std::min(kBatch, all.size() - first));
      const PaddedBatch batch(recipe.form, recipe.collate(some));
      if (batch.labels().defined()) batch.state(some, std::nullopt, false);
    }
  }
  return std::make_shared<StockModel>(std::move(recipe));
}

}  // namespace quadriga::stock
