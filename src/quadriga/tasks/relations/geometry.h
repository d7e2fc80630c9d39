#pragma once

#include "quadriga/tasks/relations/examples.h"

// How the two boxes of a pair lie to each other.
namespace quadriga::relations {

// Fills in each pair's counts of nearer heads and tails. Nearness is the gap between the boxes, but
// a head that starts beyond the tail's right or lower edge comes after all that do not.
void rank_by_nearness(LinkedPage& page);

inline constexpr int64_t kPairFeatures = 28;

// Appends so many numbers, each of the order of 1, that do not depend on the page's resolution.
void add_features(const LinkedPage& page, const Pair& pair, std::vector<float>& features);

}  // namespace quadriga::relations
