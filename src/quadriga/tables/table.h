#pragma once

#include <cstdint>

#include "quadriga/formats/grid.h"
#include "quadriga/tables/matching.h"

namespace quadriga::tables {

// Ascending.
using Rows = std::vector<int32_t>;

struct Column {
  std::string name;
  Words words;                              // of its name
  std::vector<std::vector<int32_t>> cells;  // each row's words, as places in Table::keys
  DateOrder order = DateOrder::kUsual;
};

// One way to read a column's cells: as text, or as numbers that have an order.
struct View {
  enum class Kind : uint8_t {
    kText,
    kYear,   // of a date
    kMonth,  // likewise
    kHead,   // before the first comma
    kTail,   // after the last
    kNumber,
    kSecondNumber,  // as in a score, or a range of years
    kDate,
  };
  static constexpr int32_t kBlank = -1;

  Kind kind;
  int column;

  // As text: each distinct value, and which of them each row has.
  std::vector<std::string> texts;
  std::vector<Denotation> denotations;
  std::vector<int32_t> values;

  // Otherwise: each row's number, or Date::key(). NaN where it has none.
  std::vector<double> numbers;

  bool is_text() const { return kind < Kind::kNumber; }
};

struct Table {
  explicit Table(const Grid& grid);

  std::vector<Column> columns;
  std::vector<View> views;          // the first are the columns' kText, in order
  std::vector<std::string> keys;    // each distinct Word::key in the cells
  Rows rows;                        // all, but for a last row of totals
  int32_t size;                     // with that row
  std::vector<std::string> doubts;  // about how it was read
  std::string hash;
};

// "Date", or "Date".year
std::string name_of(const View& view, const Table& table);

}  // namespace quadriga::tables
