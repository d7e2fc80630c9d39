#pragma once

#include "quadriga/train/plan/choices.h"

namespace quadriga {

// Plain data parallelism if that fits with pieces of a good size, and otherwise the layout that
// fits and promises to be fastest. Nothing if none fits.
std::optional<Plan> best_plan(const Situation& situation);

// The same question, without the search for speed.
bool anything_fits(const Situation& situation);

// The layout that takes the least memory, one example at a time, whether it fits or not.
Plan leanest_plan(const Situation& situation);

}  // namespace quadriga
