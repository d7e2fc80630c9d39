#pragma once

#include <vector>

#include "quadriga/nn/model.h"
#include "quadriga/parallel/layout.h"

namespace quadriga {

// The pieces that are in flight at one moment, each with a rough measure of what it then holds on
// one stage, for each of its tokens.
struct Crowd {
  struct Member {
    size_t place;  // in the worker's share of the step
    double weight;
  };
  size_t stage = 0;
  std::vector<Member> members;
};

// For each of so many `pieces` and each stage, the moment at which the stage is fullest while it
// works on that piece.
std::vector<Crowd> crowds_of(const Model& model, const Layout& layout, size_t pieces);

}  // namespace quadriga
