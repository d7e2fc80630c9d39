#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "quadriga/base/error.h"
#include "quadriga/formats/line_reader.h"

namespace quadriga {

enum class Quotes : uint8_t {
  kText,     // they mean nothing
  kLenient,  // they enclose cells, and a stray one is text in a row of one line
  kStrict,   // they enclose cells, and a stray one is an error
};

// How a table is written.
struct Dialect {
  char separator = ',';
  Quotes quotes = Quotes::kLenient;
  bool padded = false;  // spaces around a cell are not part of it
  bool cr_ends_line = false;
  bool backslashes = false;  // inside quotes, one makes the next character text
};

struct TableRow {
  // How many cells are not blank.
  size_t filled() const;

  std::vector<std::string> cells;
  int64_t line = 0;  // where it starts
};

class QuoteError : public UserError {
 public:
  QuoteError(const std::string& where, bool at_end);

  bool file_ended;  // inside a quoted cell, as a stream's preview may
};

// Streams every row of a table, empty ones too. A line break inside a cell becomes LF.
class CellReader {
 public:
  CellReader(const Input& input, const Dialect& dialect);

  std::optional<TableRow> next();

 private:
  std::optional<std::string_view> next_line();

  LineReader lines_;
  Dialect dialect_;
  std::string_view rest_;  // of a line that CRs divide
  int64_t line_ = 0;
};

}  // namespace quadriga
