#pragma once

#include <vector>

#include "quadriga/data/filler.h"

namespace quadriga {

// The few shapes that pieces are filled to. Each costs a compilation, and saves filler.
class Budgets {
 public:
  static constexpr size_t kMostForeseen = 4;

  // Adds those that suit such pieces best: one that holds them all, and smaller ones that pay.
  void foresee(const std::vector<Extents>& pieces);

  // The cheapest that holds a piece. If none does, one with room to spare is added.
  Extents for_piece(const Extents& piece);

 private:
  // Pieces with other tensors, as in evaluation, make other programs anyway.
  using Kind = std::vector<std::string>;
  std::map<Kind, std::vector<Extents>> by_kind_;  // each holds those before it
};

}  // namespace quadriga
