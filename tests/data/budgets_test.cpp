#include "quadriga/data/budgets.h"

#include <ATen/ops/zeros.h>
#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "quadriga/base/error.h"
#include "quadriga/base/random.h"
#include "quadriga/data/packing.h"

namespace quadriga {
namespace {

Value piece_of(const std::vector<int>& lengths) {
  PackedIds ids(1);
  for (const int length : lengths) ids.add(0, std::vector<int32_t>(length, 7));
  return ids.state();
}

// Lengths with a long tail, as sentences have.
std::vector<Extents> varied_pieces(int count, int sequences) {
  uint32_t drawn = 0;
  const auto exponential = [&] { return -std::log(random::uniform(0, drawn++)); };
  std::vector<Extents> pieces;
  while (std::ssize(pieces) < count) {
    std::vector<int> lengths(sequences);
    for (int& one : lengths) one = 1 + static_cast<int>(12 * (exponential() + exponential()));
    pieces.push_back(extents_of(piece_of(lengths)));
  }
  return pieces;
}

struct Use {
  size_t budgets;
  double tokens_for_each_real;
};

Use use_of(Budgets& budgets, const std::vector<Extents>& pieces) {
  std::set<Extents> used;
  double real = 0, filled = 0;
  for (const Extents& piece : pieces) {
    const Extents budget = *used.insert(budgets.for_piece(piece)).first;
    for (const auto& [path, size] : piece) EXPECT_GE(budget.at(path), size) << path;
    EXPECT_EQ(budget.at("/ids"), budget.at("/keys/tokens"));
    EXPECT_EQ(budget.at("/ids"), budget.at("/sequences/rows"));
    real += static_cast<double>(piece.at("/ids"));
    filled += static_cast<double>(budget.at("/ids"));
  }
  return {used.size(), filled / real};
}

TEST(Budgets, ForeseenPiecesNeedFewAndLittleFiller) {
  const std::vector<Extents> pieces = varied_pieces(200, 32);
  Budgets budgets;
  budgets.foresee(pieces);
  const Use use = use_of(budgets, pieces);
  EXPECT_LE(use.budgets, Budgets::kMostForeseen);
  EXPECT_LT(use.tokens_for_each_real, 1.35);
}

TEST(Budgets, AShortRunHasOne) {
  const std::vector<Extents> pieces = varied_pieces(8, 32);
  Budgets budgets;
  budgets.foresee(pieces);
  EXPECT_EQ(use_of(budgets, pieces).budgets, 1);
}

TEST(Budgets, OneLongExampleDoesNotLengthenTheOtherPieces) {
  std::vector<Extents> pieces(50, extents_of(piece_of({20, 24, 9})));
  pieces.push_back(extents_of(piece_of({500, 3, 4})));
  Budgets budgets;
  budgets.foresee(pieces);
  EXPECT_EQ(budgets.for_piece(pieces.front()).at("/sequences/longest"), 24);
  EXPECT_EQ(budgets.for_piece(pieces.back()).at("/sequences/longest"), 512);
}

TEST(Budgets, GrowSeldomWhenNothingWasForeseen) {
  Budgets budgets;
  EXPECT_LE(use_of(budgets, varied_pieces(1000, 8)).budgets, 6);
}

TEST(Filler, IsRefusedForATensorOfUnknownMeaning) {
  Value piece = piece_of({2});
  piece["pixels"] = at::zeros({3});
  EXPECT_THROW(extents_of(piece), UserError);
}

}  // namespace
}  // namespace quadriga
