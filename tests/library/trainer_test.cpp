#include "quadriga/library/trainer.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/stack.h>
#include <gmock/gmock.h>

#include "quadriga/data/wire.h"
#include "quadriga/library/blocks.h"
#include "quadriga/library/torch_module.h"
#include "tests/support/scratch.h"
#include "tests/support/toy.h"

namespace quadriga {
namespace {

using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using Flags = std::vector<std::string>;

struct Line : torch::nn::Module {
  Line() { Initial::normal(1).fill(weight.detach(), "weight", 0); }
  at::Tensor weight = register_parameter("weight", at::empty({1, 2}));
};

// The mean square of a line's error, with the names of the examples as ragged outputs.
TorchRecipe line_recipe() {
  return {.module = std::make_shared<Line>(),
          .make_another = [] { return std::make_shared<Line>(); },
          .collate =
              [](std::span<const Example> examples) {
                std::vector<at::Tensor> points;
                Value::List names;
                for (const Example& one : examples) {
                  points.push_back(at::tensor({static_cast<float>(one.id), 1.0F}));
                  names.emplace_back(Value::List(one.id % 3, cat("n", one.id)));
                }
                return Value::Map{{"points", at::stack(points)}, {"names", names}};
              },
          .loss = [](torch::nn::Module& module, const Value& batch) -> Module::Output {
            const at::Tensor heights = (batch.tensor("points") * module.as<Line>()->weight).sum(1);
            return {heights.sub(3).square().mean(),
                    Value::Map{{"heights", heights}, {"names", batch.at("names")}}};
          }};
}

BlockRecipe toy_recipe() {
  return {
      .make_model = toy::make_model,
      .start = [](const std::string& name,
                  const at::Tensor& tensor) { Initial::normal(0.5).fill(tensor, name, 0); },
      .counts = [](std::span<const Example> examples) { return toy::ToyTask().counts(examples); },
      .collate = [](std::span<const Example> examples,
                    std::optional<uint32_t> key) { return toy::ToyTask().collate(examples, key); }};
}

// It cannot be opened again.
struct Once : toy::Stream {
  using Stream::Stream;
  bool repeats() const override { return false; }
  Cursor open(std::optional<uint32_t> key) const override {
    EXPECT_EQ(opened++, 0);
    return Stream::open(key);
  }
  mutable int opened = 0;
};

class Library : public ScratchTest {
 protected:
  TrainingOptions options(Flags flags) const {
    flags.insert(flags.begin(),
                 {"--output_dir", folder_, "--overwrite_output_dir", "--logging_steps", "1",
                  "--global_batch_size", "5", "--num_train_epochs", "2", "--learning_rate", "0.01",
                  "--per_device_train_batch_size", "2"});
    return TrainingOptions::from_flags(flags);
  }

  // Each step's loss and gradient norm, and then the loss of an evaluation in a call of its own.
  std::vector<double> figures(std::shared_ptr<UserModel> model, const Flags& flags) const {
    Trainer trainer(std::move(model), options(flags));
    std::vector<double> all;
    const Trainer::Training training = trainer.train(toy::Stream(7));
    for (const Json& row : training.state.log_history) {
      all.insert(all.end(), {row.at("loss"), row.at("grad_norm")});
    }
    all.push_back(trainer.evaluate(toy::Stream(4)).at("eval_loss"));
    return all;
  }
};

TEST_F(Library, AModuleTrainsAlikeOnAnyDevices) {
  const auto whole = figures(from_torch(line_recipe()),
                             {"--devices", "cpu", "--per_device_train_batch_size", "5"});
  ASSERT_EQ(whole.size(), 9U);
  for (const Flags& flags : {Flags{"--devices", "cpu,cpu,cpu"},
                             Flags{"--devices", "sim:0,sim:1", "--strategy", "zero1"}}) {
    const TorchRecipe recipe = line_recipe();
    const std::shared_ptr<ModuleModel> model = from_torch(recipe);
    EXPECT_THAT(figures(model, flags), Pointwise(DoubleNear(1e-4), whole));
    EXPECT_EQ(model->reduction(), "examples");
    EXPECT_TRUE(recipe.module->parameters()[0].is_cpu());
    EXPECT_FALSE(recipe.module->parameters()[0].equal(Line().weight));
  }
}

TEST_F(Library, BlocksGetEveryStrategy) {
  const auto alone = figures(from_blocks(toy_recipe()), {"--devices", "cpu"});
  for (const char* strategy : {"data", "zero1", "zero2", "zero3", "pipeline"}) {
    const Flags flags{"--devices", "sim:0,sim:1", "--strategy", strategy,
                      "--gradient_checkpointing"};
    EXPECT_THAT(figures(from_blocks(toy_recipe()), flags), Pointwise(DoubleNear(1e-4), alone))
        << strategy;
  }
  const Flags two_pipelines{"--devices", "sim:0,sim:1,sim:2,sim:3", "--pipeline_stages", "2"};
  EXPECT_THAT(figures(from_blocks(toy_recipe()), two_pipelines),
              Pointwise(DoubleNear(1e-4), alone));
}

TEST_F(Library, OutputsComeBackOnceEachInOrder) {
  const Extras extras{.metrics = [](const Value& all) {
    return Metrics{{"rows", static_cast<double>(all.tensor("heights").size(0))}};
  }};
  Trainer trainer(from_torch(line_recipe()),
                  options({"--devices", "cpu,cpu,cpu", "--per_device_eval_batch_size", "3"}),
                  extras);
  const auto [outputs, results] = trainer.predict(Once(301));
  EXPECT_EQ(results.at("eval_rows"), 301);
  const auto& names = outputs.at("names").as<Value::List>();
  ASSERT_EQ(names.size(), 301U);
  for (size_t id = 0; id < names.size(); ++id) {
    EXPECT_EQ(to_wire(names[id]), to_wire(Value::List(id % 3, cat("n", id))));
  }
}

TEST_F(Library, SavedWeightsLoad) {
  const TorchRecipe trained = line_recipe();
  Trainer trainer(from_torch(trained), options({"--devices", "cpu"}));
  trainer.train(toy::Stream(7));
  trainer.save(folder_ / "model");
  for (const char* folder : {"model", "checkpoint-4"}) {
    const TorchRecipe fresh = line_recipe();
    Trainer(from_torch(fresh), options({})).load(folder_ / folder);
    EXPECT_TRUE(fresh.module->parameters()[0].equal(trained.module->parameters()[0]));
  }
}

TEST_F(Library, ACallbackStopsAllWorkers) {
  struct Stopper : Callback {
    void on_step(const TrainerState& state, double /*loss*/) override {
      if (state.global_step == 3) request(kStop);
    }
  };
  Trainer trainer(from_blocks(toy_recipe()), options({"--devices", "cpu,cpu"}),
                  {.callbacks = {std::make_shared<Stopper>()}});
  EXPECT_EQ(trainer.train(toy::Stream(70)).state.global_step, 3);
}

TEST_F(Library, AnotherWorkersExceptionReachesTheCaller) {
  TorchRecipe recipe = line_recipe();
  recipe.loss = [usual = recipe.loss, first = recipe.module](torch::nn::Module& module,
                                                             const Value& batch) {
    if (&module != first.get()) throw std::domain_error("on a replica");
    return usual(module, batch);
  };
  Trainer trainer(from_torch(recipe), options({"--devices", "sim:0,sim:1,sim:2"}));
  EXPECT_THROW(trainer.train(toy::Stream(7)), std::domain_error);
  EXPECT_TRUE(recipe.module->parameters()[0].equal(Line().weight));
}

TEST_F(Library, AFaultInTheDataSavesFirst) {
  struct Faulty : toy::Stream {
    using Stream::Stream;
    Cursor open(std::optional<uint32_t> key) const override {
      return [next = Stream::open(key)] {
        std::optional<Example> example = next();
        if (example && example->id == 303) throw UserError("row 303 is bad", "Remove it.");
        return example;
      };
    }
  };
  Trainer trainer(from_torch(line_recipe()),
                  options({"--devices", "cpu,cpu", "--global_batch_size", "100"}));
  EXPECT_THAT(user_error([&] { trainer.train(Faulty(400)); }),
              HasSubstr("row 303 is bad\n  Remove it."));
  EXPECT_TRUE(fs::exists(folder_ / "checkpoint-3" / "model.safetensors"));
}

}  // namespace
}  // namespace quadriga
