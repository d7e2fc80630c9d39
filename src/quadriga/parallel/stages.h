#pragma once

#include <functional>
#include <vector>

#include "quadriga/nn/model.h"

namespace quadriga {

struct StageRoom {
  double speed = 1;
  int64_t bytes = 0;  // for weights, gradients and optimiser state
};

// The stage of each block. Stages take the blocks in order, except that a block goes with an
// earlier one whose weight it shares. Of the cuts that fit, this is the most even in time; if none
// does, the one that comes closest.
std::vector<size_t> cut_into_stages(const Model& model, const std::vector<StageRoom>& stages,
                                    const std::function<int64_t(const Parameter&)>& bytes_of);

}  // namespace quadriga
