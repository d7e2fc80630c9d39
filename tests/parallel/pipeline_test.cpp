#include <gmock/gmock.h>

#include <set>

#include "quadriga/parallel/stages.h"
#include "quadriga/parallel/timetable.h"

namespace quadriga {
namespace {

using ::testing::ElementsAre;

struct Plain : Block {
  explicit Plain(int64_t multiply_adds) : work(multiply_adds) {}
  int64_t work;
  void forward(Value& /*state*/) const override {}
  Cost cost(const PieceShape& shape) const override { return {0, shape.tokens * work}; }
};

// Each block has a weight of 100 elements, but the `tied` ones share the first's.
Model chain(const std::vector<int64_t>& work, const std::set<size_t>& tied = {}) {
  Model model;
  for (const int64_t amount : work) {
    Block& block = *model.blocks.emplace_back(std::make_unique<Plain>(amount * 1000));
    if (tied.contains(model.blocks.size() - 1)) {
      block.hold(model.blocks.front()->parameters().front());
    } else {
      block.declare({{"w", {100}}}, Parameter::Decay::kNo);
    }
  }
  return model;
}

std::vector<size_t> cut(const Model& model, const std::vector<StageRoom>& stages) {
  return cut_into_stages(model, stages, [](const Parameter& one) { return one.elements(); });
}

TEST(Stages, AreEvenInWorkAsFarAsMemoryAllows) {
  const Model model = chain({3, 1, 1, 1});
  EXPECT_THAT(cut(model, {{1, 999}, {1, 999}}), ElementsAre(0, 1, 1, 1));
  EXPECT_THAT(cut(model, {{1, 999}, {1, 200}}), ElementsAre(0, 0, 1, 1));
  EXPECT_THAT(cut(model, {{5, 999}, {1, 999}}), ElementsAre(0, 0, 0, 1));
  EXPECT_THAT(cut(model, {{1, 1}, {1, 1}}), ElementsAre(0, 0, 1, 1)) << "the least is missing";
  EXPECT_THAT(cut(chain({1, 1}), {{1, 999}, {1, 999}, {1, 999}}), ElementsAre(0, 1));
}

TEST(Stages, BlocksThatShareAWeightStayTogetherAndCountTogether) {
  EXPECT_THAT(cut(chain({0, 1, 1, 0, 1, 1, 1, 3}, {3, 7}), {{1, 999}, {1, 999}}),
              ElementsAre(0, 0, 1, 0, 1, 1, 1, 0));
}

TEST(Timetable, StagesOverlapWithABoundedNumberOfPiecesInFlight) {
  constexpr size_t kPieces = 16;
  const Model model = chain({1, 1, 1, 1});
  const double one_after_another = Timetable::of(model, {}, kPieces).duration;
  const Timetable table = Timetable::of(model, {Sharding::kNothing, {0, 1, 2, 3}, 4}, kPieces);
  // That of the textbook's one-forward-one-backward schedule.
  EXPECT_LE(table.duration, 1.001 * one_after_another / 4 * (kPieces + 3) / kPieces);

  std::set<size_t> in_flight;
  std::map<std::pair<size_t, bool>, size_t> passed;
  size_t most = 0;
  for (const Turn& turn : table.turns) {
    EXPECT_EQ((passed[{turn.block, turn.backward}]++), turn.piece) << "one overtook another";
    in_flight.insert(turn.piece);
    most = std::max(most, in_flight.size());
    if (turn.ends_piece) in_flight.erase(turn.piece);
  }
  EXPECT_EQ(most, 4);
  EXPECT_EQ(table.turns.size(), kPieces * 8);
}

TEST(Timetable, BackwardStopsAtTheFirstBlockThatIsTrained) {
  const Model model = chain({1, 1, 1});
  model.blocks[0]->parameters()[0]->set_role(Parameter::Role::kFrozen);
  std::vector<size_t> blocks;
  for (const Turn& turn : Timetable::of(model, {}, 1).turns) blocks.push_back(turn.block);
  EXPECT_THAT(blocks, ElementsAre(0, 1, 2, 2, 1));
}

}  // namespace
}  // namespace quadriga
