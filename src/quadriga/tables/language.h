#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The table language. A program is a chain of calls: each takes the rows that the one before it
// gave, starting from all of them, and the last gives the answer. Their other arguments are the
// entities that a question has on its table.
namespace quadriga::tables {

enum class Type : uint8_t {
  // Those of entities.
  kTextColumn,
  kNumberColumn,
  kDateColumn,
  kCells,  // those of one column that a phrase of the question names
  kNumber,
  kDate,
  // Parameters may also have these.
  kOrderedColumn,  // of numbers or of dates
  kValue,          // a number or a date, as the column before it has
  kBound,          // the same, or cells, which stand for their row's value
  kNone,
};

enum class Function : uint8_t {
  kFilter,
  kExclude,
  kEither,
  kEqual,
  kGreater,
  kLess,
  kAtLeast,
  kAtMost,
  kBlank,
  kFilled,
  kNext,
  kPrevious,
  kBelow,
  kAbove,
  kSame,
  kArgmax,
  kArgmin,
  kFirst,
  kLast,
  kSelect,
  kMode,
  kRarest,
  kNumber,
  kCount,
  kCountDistinct,
  kCountDifference,
  kSum,
  kAverage,
  kDifference,
  kGap,
  kAdd,
};
inline constexpr int kFunctions = static_cast<int>(Function::kAdd) + 1;

enum class Role : uint8_t {
  kNarrows,  // keeps the rows that pass a test
  kMoves,    // goes to other rows
  kPicks,    // keeps the extreme rows
  kAnswers,
};

struct Signature {
  std::string_view name;
  Role role;
  std::array<Type, 2> parameters;
  // English words that suggest it, with * for any start. They guide, and never forbid.
  std::string_view cues;

  int arity() const {
    return parameters[0] == Type::kNone ? 0 : parameters[1] == Type::kNone ? 1 : 2;
  }
};

const Signature& signature_of(Function function);

// Whether an entity of type `argument` may follow one of type `before` as this parameter.
bool accepts(Type parameter, Type argument, Type before);

// One choice of the decoder. The first kFunctions are global; the rest are linked to the table, one
// for each entity.
using Rule = int32_t;
// Each call's function, then its arguments.
using Program = std::vector<Rule>;

struct Call {
  static constexpr int32_t kAbsent = -1;

  Function function;
  std::array<int32_t, 2> arguments{kAbsent, kAbsent};  // entities

  Role role() const { return signature_of(function).role; }
  int size() const { return 1 + signature_of(function).arity(); }
  Rule rule(int place) const {
    return place == 0 ? static_cast<Rule>(function) : kFunctions + arguments.at(place - 1);
  }
};

// Of a program that is well typed, for entities of these types. Otherwise nothing.
std::vector<Call> calls_of(const Program& program, std::span<const Type> entities);

// In quotes, with its own escaped.
std::string literal(std::string_view text);

}  // namespace quadriga::tables
