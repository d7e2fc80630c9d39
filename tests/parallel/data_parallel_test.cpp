#include "quadriga/parallel/data_parallel.h"

#include "quadriga/data/pieces.h"
#include "tests/support/tensors.h"
#include "tests/support/toy.h"

namespace quadriga {
namespace {

constexpr uint32_t kStepKey = 5;

struct Gradients {
  double loss = 0;
  std::map<std::string, at::Tensor> of;
};

Gradients gradients_in(const Model& model, double loss) {
  Gradients result{loss};
  for (const Parameter* parameter : model.parameters()) {
    if (parameter->has_gradient()) result.of[parameter->parts()[0].name] = parameter->gradient();
  }
  return result;
}

// The whole step as one graph, with no executor.
Gradients reference(const std::vector<Example>& step) {
  const Model model = toy::make_model();
  for (Parameter* parameter : model.parameters()) {
    parameter->set_gradient_buffer(parameter->value().detach().clone());
  }
  const toy::ToyTask task;
  Value state = task.collate(step, kStepKey);
  for (const auto& block : model.blocks) block->forward(state);
  const at::Tensor loss = state.at("loss").tensor("tokens") / total_tokens(step) +
                          state.at("loss").tensor("examples") / std::ssize(step);
  run_backward({loss}, {});
  for (Parameter* parameter : model.parameters()) parameter->collect_autograd();
  return gradients_in(model, loss.item<double>());
}

struct Layout {
  int workers;
  int64_t piece_tokens;
  int64_t bucket_elements;
};

class AnySplit : public ::testing::TestWithParam<Layout> {};

TEST_P(AnySplit, GivesTheGradientOfTheWholeStep) {
  const Layout layout = GetParam();
  const auto examples = [](const std::vector<int64_t>& ids) {
    std::vector<Example> step;
    step.reserve(ids.size());
    for (const int64_t id : ids) step.push_back(toy::example(id));
    return step;
  };
  // The second step leaves workers idle, and must forget the rare weight's gradient.
  const std::vector steps{examples({0, 1, toy::kRareExample, 3, 4}), examples({4})};
  const std::vector expected{reference(steps[0]), reference(steps[1])};
  ASSERT_TRUE(expected[0].of.contains("rare") && !expected[1].of.contains("rare"));
  ASSERT_FALSE(expected[0].of.contains("unused"));

  toy::on_workers(layout.workers, [&](Communicator& workers) {
    const Model model = toy::make_model();
    const toy::ToyTask task;
    DataParallel executor(model, c10::kCPU, workers, c10::kFloat, layout.bucket_elements);
    executor.prepare_training();
    for (size_t step = 0; step < steps.size(); ++step) {
      std::vector<Value> pieces;
      const auto cut = cut_step(steps[step], workers.size(), layout.piece_tokens);
      for (const Piece& piece : cut[workers.rank()]) {
        pieces.push_back(task.collate(examples_of(piece, steps[step]), kStepKey));
      }
      const at::Tensor loss = executor.compute_gradients(pieces, task.counts(steps[step]));
      workers.start_sum(loss)();
      const Gradients found = gradients_in(model, loss.item<double>());
      EXPECT_NEAR(found.loss, expected[step].loss, 1e-6 * expected[step].loss);
      EXPECT_EQ(found.of.size(), expected[step].of.size());
      for (const auto& [name, gradient] : expected[step].of) {
        EXPECT_TRUE(testing::is_close(found.of.at(name), gradient)) << name;
      }
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Layouts, AnySplit,
                         ::testing::Values(Layout{1, 1000, 1 << 20}, Layout{1, 1, 1},
                                           Layout{2, 1000, 1}, Layout{3, 20, 1},
                                           Layout{4, 20, 1 << 20}));

}  // namespace
}  // namespace quadriga
