#pragma once

#include <span>

#include "quadriga/nn/layers.h"

namespace quadriga::table_qa {

// The order in which an Lstm takes rows, built on the host. Each row follows the one that `parents`
// gives for it, or none if that is negative: a sentence is a chain, and programs that start alike
// are a tree.
Value forest_of(std::span<const int64_t> parents);
// One more level, whose parents are rows of the last.
Value level_of(std::span<const int64_t> parents);

// It takes all rows of one depth at once, so nothing is padded.
class Lstm {
 public:
  Lstm(Block& owner, const std::string& name, int64_t in, int64_t width);

  // x [rows, in] gives [rows, width]. `memory` is the state after the level before, or empty, and
  // becomes that after the last.
  at::Tensor operator()(const at::Tensor& x, const Value& forest, Value& memory) const;

 private:
  Linear input_, recurrent_;
};

}  // namespace quadriga::table_qa
