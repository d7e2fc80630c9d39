#include "quadriga/data/steps.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "quadriga/data/pieces.h"

namespace quadriga {
namespace {

ExampleList list_of(int64_t count) {
  ExampleList list;
  for (int64_t i = 0; i < count; ++i) list.add({.tokens = 1});
  return list;
}

std::vector<int64_t> ids(StepReader& reader, int steps) {
  std::vector<int64_t> all;
  for (int step = 0; step < steps; ++step) {
    for (const Example& example : reader.next()) all.push_back(example.id);
  }
  return all;
}

TEST(StepReader, GivesEachExampleOnceAPassAndAShortLastStep) {
  const ExampleList list = list_of(7);
  StepReader reader(list, 3, 42);
  const std::vector<int64_t> first = ids(reader, 3);
  EXPECT_THAT(first, ::testing::UnorderedElementsAre(0, 1, 2, 3, 4, 5, 6));
  EXPECT_EQ(reader.position().epoch, 1);
  EXPECT_EQ(reader.position().examples, 0);
  const std::vector<int64_t> second = ids(reader, 3);
  EXPECT_THAT(second, ::testing::UnorderedElementsAreArray(first));
  EXPECT_NE(second, first);
}

TEST(StepReader, GoesOnFromAnyPosition) {
  const ExampleList list = list_of(10);
  StepReader unbroken(list, 4, 1);
  for (int step = 0; step < 8; ++step) {
    StepReader resumed(list, 4, 1, unbroken.position());
    EXPECT_EQ(ids(resumed, 1), ids(unbroken, 1));
  }
}

TEST(StepReader, ShufflesEvenly) {
  const ExampleList list = list_of(3);
  std::map<std::vector<int64_t>, int> orders;
  StepReader reader(list, 3, 5);
  for (int pass = 0; pass < 6000; ++pass) ++orders[ids(reader, 1)];
  ASSERT_EQ(orders.size(), 6);
  for (const auto& [order, count] : orders) EXPECT_NEAR(count, 1000, 120);
}

RC_GTEST_PROP(CutStep, UsesEachExampleOnceWithinTheCapAndInBalance, ()) {
  const auto lengths = *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 60));
  const int workers = *rc::gen::inRange(1, 6);
  const int cap = *rc::gen::inRange(1, 200);
  std::vector<Example> step;
  step.reserve(lengths.size());
  for (const int length : lengths) step.push_back({std::ssize(step), length});

  const auto cut = cut_step(step, workers, cap);
  RC_ASSERT(std::ssize(cut) == workers);
  std::vector<int> uses(step.size());
  std::vector<int64_t> loads;
  for (const std::vector<Piece>& pieces : cut) {
    loads.push_back(0);
    for (const Piece& piece : pieces) {
      const int64_t tokens = total_tokens(examples_of(piece, step));
      RC_ASSERT(!piece.empty());
      RC_ASSERT(tokens <= cap || piece.size() == 1);
      for (const size_t member : piece) ++uses[member];
      loads.back() += tokens;
    }
  }
  RC_ASSERT(uses == std::vector<int>(step.size(), 1));
  RC_ASSERT(std::ranges::max(loads) - std::ranges::min(loads) < 60);
}

}  // namespace
}  // namespace quadriga
