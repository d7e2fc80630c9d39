#pragma once

#include "quadriga/train/plan/choices.h"

namespace quadriga {

// Plain data parallelism if that fits with pieces of a good size, and otherwise the layout that
// fits and promises to be fastest. Nothing if none fits.
//
// Sizes of pieces come from a coarse scale, and the largest depends on the model alone. So on the
// CPU a run repeats bit for bit, though free memory varies.
std::optional<Plan> best_plan(const Situation& situation);

// The layout that takes the least memory, one example at a time, whether it fits or not.
Plan leanest_plan(const Situation& situation);

}  // namespace quadriga
