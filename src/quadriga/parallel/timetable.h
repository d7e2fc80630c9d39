#pragma once

#include <vector>

#include "quadriga/nn/model.h"
#include "quadriga/parallel/layout.h"

namespace quadriga {

// One piece at one block.
struct Turn {
  size_t piece = 0;
  size_t block = 0;
  bool backward = false;
  bool ends_piece = false;
};

// The order in which a worker starts a step's work. One thread gives it to all stages, and does not
// wait for them, so they overlap if each is given its turns at about the time that it gets to them.
// That order is found by playing the step through: a stage that is free takes the oldest piece that
// is ready for it, and a new piece starts when one of those in flight has ended.
//
// Pieces never overtake each other. Backward stops at the first block that has anything to train.
struct Timetable {
  std::vector<Turn> turns;
  double duration = 0;  // for pieces of one token

  // `speeds` are the stages' multiply-adds in a unit of time; without them, one.
  static Timetable of(const Model& model, const Layout& layout, size_t pieces,
                      const std::vector<double>& speeds = {});
};

// For each block, the multiply-adds of a token's way through it: forward, and backward.
struct BlockWork {
  double forward = 0;
  std::optional<double> backward;  // none if that does not get so far
};
std::vector<BlockWork> work_of_blocks(const Model& model, bool recomputes);

}  // namespace quadriga
