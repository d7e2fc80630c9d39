#pragma once

#include "quadriga/tables/grammar.h"

// How well a step fits its question. The search weighs this by fixed costs, and the parser learns
// its own weights.
namespace quadriga::tables {

enum class Trait : uint8_t {
  // Of its function.
  kCued,
  kUncued,
  kFreshCue,
  kContrary,  // its cues point the other way
  kCueAtColumn,
  kCueAtValue,
  // Of its columns.
  kNamed,
  kPartlyNamed,
  kUnnamed,
  kAskedFor,
  kNameExplained,
  kPart,
  kTestedBefore,
  kOrderedBefore,
  kNameAtValue,
  // Of its cells and values.
  kClear,
  kUnclear,
  kRowAsBound,
  // Of what it gives: rows, or an answer's items.
  kNone,
  kOne,
  kTwo,
  kMany,
  kNumeric,
  kZeroOrOne,
  kFraction,
  kInQuestion,  // the answer is cells that the question names
  // Of what the question has besides.
  kLeavesAnchor,
  kLeavesOperator,
  kLeavesName,
  // Its cost.
  kCheap,
  kFair,
  kDear,
  kCount,
};

struct Appraisal {
  Flags<Trait> traits;
  // From 0. The programs that people mean are mostly those of the lowest sum.
  double cost = 0;
};

Appraisal appraise(const Step& step, const Progress& progress, const Question& question);

// Where a program stands between two calls.
enum class Situation : uint8_t {
  kNoRows,
  kOneRow,
  kTwoRows,
  kFewRows,
  kAllRows,
  kAnchorLeft,
  kAnchorsLeft,
  kOperatorLeft,
  kNameLeft,
  kCount,
};

Flags<Situation> situation_of(const Progress& progress, const Question& question);

}  // namespace quadriga::tables
