#pragma once

#include <span>

#include "quadriga/tables/beam.h"
#include "quadriga/tables/vocabulary.h"
#include "quadriga/tasks/table_qa/item.h"

// The tensors that the parser reads. Each part has its "rows", a Packing by example, and in
// training its own dropout "keys".
namespace quadriga::table_qa {

// The widths of the rows of features.
inline constexpr int64_t kWordFeatures = tables::kFunctions + 6;
inline constexpr int64_t kViewKinds = static_cast<int64_t>(tables::View::Kind::kDate) + 1;
inline constexpr int64_t kEntityFeatures = kViewKinds + 3 + tables::Flags<tables::Mark>::kCount;
inline constexpr int64_t kChoiceFeatures = tables::Flags<tables::Trait>::kCount;
inline constexpr int64_t kNodeFeatures = kChoiceFeatures + tables::Flags<tables::Situation>::kCount;

// What the decoder reads at a node: a function's own row, this one at the root, and after it those
// of the grid [examples, entities].
inline constexpr int64_t kStartRow = tables::kFunctions;

// "words": "ids", "features", and the forests "forwards" and "backwards". A question ends with a
//   word of its own.
// "entities": "features", and the "ids" of their names' words with their "owners" and "shares".
// "links": "features", "entities", and "slots" in the grid [examples, words, entities].
// "tree", if any example has programs: as below, with "paths" [programs, rules], which counts
//   choices from 1 and ends with zeros, and their packing "programs".
Value piece_of(std::span<const Example> examples, const tables::Vocabulary& vocabulary,
               std::optional<uint32_t> step_key);

// The beams' frontiers as a "tree": for each node its "example", "input", "features" and place in
// the "forest"; and "choices", with their "nodes", "features", "slots" in [nodes, rules] and their
// packing by node. `earlier` has the size of each frontier before, or nothing at the start.
Value tree_of(std::span<const tables::Beam> beams, std::span<const int64_t> earlier,
              std::span<const Example> examples);

}  // namespace quadriga::table_qa
