#pragma once

// A small model and task that are nothing like the tagger: two terms in the loss, a tied weight, a
// weight that only some examples use and one that none does, and outputs that are not tensors.

#include <ATen/TensorOperators.h>
#include <ATen/ops/tensor.h>

#include "quadriga/base/strings.h"
#include "quadriga/data/packing.h"
#include "quadriga/kernels/embedding.h"
#include "quadriga/kernels/linear.h"
#include "quadriga/nn/layers.h"
#include "quadriga/tasks/task.h"
#include "tests/support/placed.h"

namespace quadriga::toy {

constexpr int64_t kVocabulary = 11;
constexpr int64_t kWidth = 8;
constexpr int64_t kRareExample = 2;

struct Stage : Block {
  Cost cost(const PieceShape& /*shape*/) const override { return {}; }
};

struct Input : Stage {
  Parameter& table = declare({{"table", {kVocabulary, kWidth}}}, Parameter::Decay::kYes);
  void forward(Value& state) const override {
    state["hidden"] = embedding(state.tensor("ids"), table);
    state["memory"] = Value::List{state.tensor("hidden").tanh()};  // passes the next block by
  }
};

struct Middle : Stage {
  Linear mix{*this, "mix", kWidth, kWidth};
  Parameter& rare = declare({{"rare", {kWidth}}}, Parameter::Decay::kYes);
  Parameter& unused = declare({{"unused", {3}}}, Parameter::Decay::kYes);
  DropoutSite site{"middle", 0.25};
  void forward(Value& state) const override {
    at::Tensor x = dropout(mix(state.tensor("hidden"), state), site.in(state));
    if (state.contains("rare")) x = x + state.tensor("rare").unsqueeze(1) * rare.value();
    state["hidden"] = x;
  }
};

struct Output : Stage {
  explicit Output(const std::shared_ptr<Parameter>& tied) : table(hold(tied)) {}
  Parameter& table;
  void forward(Value& state) const override {
    const at::Tensor memory = state.at("memory").as<Value::List>()[0].as<at::Tensor>();
    const at::Tensor scores =
        linear(state.tensor("hidden") + memory, table) * state.tensor("scale");
    const at::Tensor right = scores.log_softmax(1).gather(1, state.tensor("ids").unsqueeze(1));
    state["loss"] = Value::Map{{"tokens", right.sum().neg()}, {"examples", memory.square().sum()}};
  }
};

inline Model make_model() {
  Model model;
  model.blocks.push_back(std::make_unique<Input>());
  model.blocks.push_back(std::make_unique<Middle>());
  model.blocks.push_back(std::make_unique<Output>(model.blocks[0]->parameters()[0]));
  return model;
}

// Its data is a factor on its scores.
inline Example example(int64_t id, double scale = 1) { return {id, 1 + id * 7 % 30, scale}; }

// A source that does not know its length, and does not shuffle.
struct Stream : ExampleSource {
  explicit Stream(int64_t examples, int64_t not_finite = -1) : count(examples), bad(not_finite) {}
  int64_t count;
  int64_t bad;
  Cursor open(std::optional<uint32_t> /*shuffle_key*/) const override {
    return [this, id = int64_t{-1}]() mutable -> std::optional<Example> {
      if (++id >= count) return std::nullopt;
      return example(id, id == bad ? std::nan("") : 1);
    };
  }
};

struct NoScores : Scorer {
  void add(const Example& /*example*/, const Value& /*output*/) override {}
  Metrics metrics() const override { return {}; }
  std::vector<std::string> report() const override { return {}; }
};

struct ToyTask : Task {
  Terms counts(std::span<const Example> examples) const override {
    Terms counts{{"examples", static_cast<double>(examples.size())}};
    for (const Example& one : examples) counts["tokens"] += static_cast<double>(one.tokens);
    return counts;
  }
  Value collate(std::span<const Example> examples,
                std::optional<uint32_t> step_key) const override {
    std::vector<int64_t> ids;
    std::vector<float> rare;
    std::vector<float> scale;
    TokenKeys keys(step_key.value_or(0));
    for (const Example& one : examples) {
      keys.add_example(one.id, one.tokens);
      for (int64_t token = 0; token < one.tokens; ++token) {
        ids.push_back((one.id + token * token) % kVocabulary);
        rare.push_back(one.id == kRareExample ? 1 : 0);
        scale.push_back(static_cast<float>(one.data.as<double>()));
      }
    }
    Value state = Value::Map{{"ids", at::tensor(ids)}, {"scale", at::tensor(scale).unsqueeze(1)}};
    if (std::ranges::max(rare) > 0) state["rare"] = at::tensor(rare);
    if (step_key) state["keys"] = keys.value();
    return state;
  }
  Inference infer(std::span<const Example> examples, Executor& executor) const override {
    Value::List all;
    for (const Example& one : examples) all.emplace_back(Value::List(one.tokens, origin(one)));
    return {all, executor.infer(collate(examples, {})).at("loss").as<Value::Map>()};
  }
  std::unique_ptr<Scorer> scorer() const override { return std::make_unique<NoScores>(); }
  Json record(const Example& one, const Value& /*output*/) const override { return one.id; }
  std::string origin(const Example& one) const override { return cat("row ", one.id); }
  void start(const std::string& /*name*/, const at::Tensor& /*tensor*/) const override {}
  void save(const LazyTensors& weights, const fs::path& folder) const override {
    save_safetensors(folder / "model.safetensors", weights);
  }
  std::vector<std::string> saved_files() const override { return {"model.safetensors"}; }
};

// The model on one worker, with the same weights in any layout.
struct Placed {
  explicit Placed(Communicator& workers, const Layout& layout = {},
                  const std::vector<PipelineStage>& stages = {{}})
      : executor(model, layout, stages, workers) {
    testing::fill_at_random(executor, 0.5);
  }

  Model model = make_model();
  BlockExecutor executor;
  ToyTask task;
};

}  // namespace quadriga::toy
