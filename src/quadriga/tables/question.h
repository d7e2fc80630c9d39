#pragma once

#include <bitset>
#include <memory>

#include "quadriga/tables/flags.h"
#include "quadriga/tables/language.h"
#include "quadriga/tables/table.h"

namespace quadriga::tables {

inline constexpr size_t kMostWords = 128;
// Some of a question's words.
using Span = std::bitset<kMostWords>;

Span span_of(size_t first, size_t end);
// kMostWords if it is empty.
size_t first_of(const Span& span);

// What is known of an entity before any program is written.
enum class Mark : uint8_t {
  // Of its column.
  kLeftmost,
  kFirstOfText,
  kRightmost,
  kNumeric,
  kDated,
  kYears,
  kDistinct,
  kRepetitive,
  kRising,
  kFalling,
  kWordy,
  kSparse,
  kNamed,
  kPartlyNamed,
  kAskedFor,
  kNamedFirst,
  kHasMention,
  // Of cells.
  kWhole,   // the phrase is all of each cell
  kClear,   // it is hardly a coincidence
  kLoose,   // a word only resembles the cell's
  kInside,  // a longer phrase names other cells
  kPhrase,  // of several words
  kOneRow,
  // Of cells and values.
  kDigits,
  kYear,
  kCount,
};

// Something that a program can name: a view of a column, cells, a number or a date.
struct Entity {
  Type type;
  int view = -1;  // of a column, or of the cells' column
  Span words;     // those that name it
  Rows rows;      // of cells
  // A value is a range, as a month or a decade is.
  double low = 0, high = 0;
  std::string text;  // in a program
  Flags<Mark> marks;
};

// How one word of the question matches one entity.
struct Link {
  enum Feature : uint8_t {
    kSameKey,
    kSameText,
    kShortened,
    kResembles,
    kShare,   // of the entity's words, those that the question has
    kRarity,  // 1 / the number of columns, or of other entities, that the word matches
    kFiller,
    kRelated,  // it names cells of this column, or the column of these cells
    kBefore,   // it is one of the two words before a match
    kAfter,
    kFeatures,
  };
  int32_t word, entity;
  std::array<float, kFeatures> features{};
};

// A question on its table.
struct Question {
  // `words` are fewer than kMostWords.
  Question(Words words, std::shared_ptr<const Table> table);

  const View& view_of(int32_t entity) const { return table->views[entities[entity].view]; }
  std::vector<Type> types() const;

  Words words;
  std::shared_ptr<const Table> table;
  std::vector<Entity> entities;  // the first are the table's views, in order
  std::vector<Link> links;

  std::array<Span, kFunctions> cues;
  // What the right program is likely to account for: phrases that name cells or values, and words
  // such as "most".
  std::vector<Span> anchors;
  Span operators;
  Span upward, downward;  // words such as "highest", and such as "under"
  Span asked;             // the noun of "which team"
};

// "select(argmax(rows, "Points".number), "Team")". The program is well typed.
std::string text_of(const Program& program, const Question& question);

}  // namespace quadriga::tables
