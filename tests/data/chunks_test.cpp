#include "quadriga/data/chunks.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <ranges>

namespace quadriga {
namespace {

std::vector<Example> of_lengths(const std::vector<int>& lengths) {
  std::vector<Example> step;
  step.reserve(lengths.size());
  for (const int length : lengths) step.push_back({std::ssize(step), length});
  return step;
}

std::vector<Piece> pieces_of(const std::vector<Example>& step, int workers,
                             const Chunking& chunking) {
  std::vector<Piece> all;
  for (const std::vector<Piece>& share : cut_into_chunks(step, workers, chunking)) {
    all.append_range(share);
  }
  std::ranges::sort(all);
  return all;
}

RC_GTEST_PROP(Chunks, UseEachExampleOnceWithinTheLimit, ()) {
  const auto step = of_lengths(*rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 60)));
  const int workers = *rc::gen::inRange(1, 5);
  const int64_t most = *rc::gen::inRange(1, 9);
  Piece used;
  for (const Piece& piece : pieces_of(step, workers, {most, false, *rc::gen::inRange(0, 100)})) {
    RC_ASSERT(!piece.empty() && std::ssize(piece) <= most);
    used.append_range(piece);
  }
  std::ranges::sort(used);
  RC_ASSERT(used == order_of(step.size(), std::nullopt));
  RC_ASSERT(pieces_of(step, workers, {most}) == pieces_of(step, 1, {most}));
}

TEST(Chunks, LikeLengthsGoTogetherWhereThatPays) {
  const std::vector<Example> step = of_lengths({100, 5, 90, 6, 7});
  EXPECT_EQ(pieces_of(step, 1, {8, false, 50}), (std::vector<Piece>{{0, 2}, {1, 3, 4}}));
  EXPECT_EQ(pieces_of(step, 1, {8, false, 1000}), (std::vector<Piece>{{0, 1, 2, 3, 4}}));
  EXPECT_EQ(pieces_of(step, 2, {8, false}), (std::vector<Piece>{{0, 1, 2}, {3, 4}}));
  EXPECT_EQ(pieces_of(step, 2, {2}), (std::vector<Piece>{{0, 1}, {2, 3}, {4}}));
}

}  // namespace
}  // namespace quadriga
