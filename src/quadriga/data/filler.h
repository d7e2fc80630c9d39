#pragma once

#include <map>
#include <string>

#include "quadriga/data/value.h"

// Fixed shapes, for a device that compiles a program for each. Filler follows a piece's own rows,
// and changes neither their outputs nor the loss. Only the plain twins take it.
namespace quadriga {

// The label of a row of filler. Beside labels that are not integers, "weights" are added instead.
inline constexpr int64_t kFillerLabel = -1;

// Every size that decides a piece's shapes, by its path in the piece.
using Extents = std::map<std::string, int64_t>;

// A UserError if the piece has a tensor for which no filler is known.
Extents extents_of(const Value& piece);

// `budget` has the piece's extents, each at least as large.
Value filled_to(const Value& piece, const Extents& budget);

// The rows that the head's outputs would have without filler.
int64_t output_rows_of(const Value& piece);

}  // namespace quadriga
