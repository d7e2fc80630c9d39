#include "quadriga/train/loop.h"

#include <unistd.h>

#include "tests/support/tensors.h"
#include "tests/support/toy.h"

namespace quadriga {
namespace {

struct Outcome {
  TrainerState state;
  testing::Tensors weights;
};

// This worker's own.
testing::Tensors weights_of(toy::Placed& toy) {
  SoleWorker alone;
  return testing::collect(toy.executor.weights(Executor::Which::kAll), alone);
}

// Trains the toy in steps of 4 examples. Returns every worker's outcome.
std::vector<Outcome> train(int count, const ExampleSource& source, double epochs,
                           int64_t max_steps) {
  TrainerOptions options;
  options.batch = {.num_train_epochs = epochs, .max_steps = max_steps};
  options.schedule = {.learning_rate = 0.01, .lr_scheduler_type = "constant"};
  options.optimiser.weight_decay = 0.5;
  options.cadence = {.logging_steps = 1, .save_strategy = "no"};
  const fs::path output = fs::temp_directory_path() / cat("quadriga-trainer-", getpid());
  std::vector<Outcome> outcomes(count);
  testing::on_workers(count, [&](Communicator& workers) {
    toy::Placed toy(workers);
    RunFolder folder({.output_dir = output}, {.global_batch_size = 4}, {}, {}, workers);
    Loop trainer({toy.task, toy.model, toy.executor, workers, 25}, options, 4, source, nullptr);
    trainer.train(folder);
    outcomes[workers.rank()] = {trainer.state(), weights_of(toy)};
  });
  fs::remove_all(output);
  return outcomes;
}

TEST(Loop, ReadsASourceWithoutALengthToTheEndOfEachPass) {
  const TrainerState state = train(2, toy::Stream(6), 3, -1)[0].state;
  EXPECT_EQ(state.global_step, 6);
  EXPECT_EQ(state.examples_seen, 18);
  EXPECT_EQ(state.epoch, 3);
}

TEST(Loop, MaxStepsOutlastsAShortSource) {
  EXPECT_EQ(train(1, toy::Stream(4), 1, 20)[0].state.global_step, 20);
}

TEST(Loop, WorkersKeepTheSameBitsAndTheWeightsOfOneWorker) {
  const Outcome alone = train(1, toy::Stream(9), 2, -1)[0];
  const std::vector<Outcome> three = train(3, toy::Stream(9), 2, -1);
  for (const auto& [name, weight] : alone.weights) {
    EXPECT_TRUE(testing::is_close(three[0].weights.at(name), weight)) << name;
    EXPECT_TRUE(three[2].weights.at(name).equal(three[0].weights.at(name))) << name;
  }
}

TEST(Loop, AWeightThatNoWorkerUsedDoesNotEvenDecay) {
  SoleWorker alone;
  toy::Placed untrained(alone);
  const auto start = weights_of(untrained);
  const auto after_one = train(2, toy::Stream(8), 1, 1)[0].weights;
  const auto after_two = train(2, toy::Stream(8), 1, 2)[0].weights;
  EXPECT_TRUE(after_two.at("unused").equal(start.at("unused")));
  EXPECT_FALSE(after_one.at("rare").equal(start.at("rare")));
  EXPECT_TRUE(after_two.at("rare").equal(after_one.at("rare")));
}

TEST(Loop, NoWorkerAppliesAStepThatIsNotFiniteOnOne) {
  const toy::Stream source(16, 9);
  const Outcome before = train(2, source, 1, 2)[0];
  for (const Outcome& after : train(2, source, 1, 3)) {
    EXPECT_EQ(after.state.run_loss.skipped, 1);
    EXPECT_TRUE(after.state.log_history.back().at("loss").is_null());
    for (const auto& [name, weight] : before.weights) {
      EXPECT_TRUE(after.weights.at(name).equal(weight)) << name;
    }
  }
  EXPECT_TRUE(train(2, source, 1, 4)[0].state.log_history.back().at("loss").is_number());
}

TEST(Evaluation, GivesEachRaggedOutputOnceInOrderOnAnyNumberOfWorkers) {
  for (const int64_t examples : {1, 7, 100}) {
    std::vector<double> losses;
    for (const int count : {1, 4}) {
      testing::on_workers(count, [&](Communicator& workers) {
        toy::Placed toy(workers);
        int64_t next = 0;
        const Evaluation result = evaluate(
            {toy.task, toy.model, toy.executor, workers, 40}, toy::Stream(examples),
            [&](const Example& example, const Value& output) {
              EXPECT_EQ(std::ssize(output.as<Value::List>()), example.tokens);
              EXPECT_EQ(output.as<Value::List>().back().as<std::string>(), cat("row ", next++));
            });
        EXPECT_EQ(next, examples);
        if (workers.is_first()) losses.push_back(result.metrics.at("loss"));
      });
    }
    EXPECT_NEAR(losses.at(1), losses.at(0), 1e-6 * losses.at(0));
  }
}

}  // namespace
}  // namespace quadriga
