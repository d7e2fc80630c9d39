#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "quadriga/formats/line_reader.h"

namespace quadriga {

enum class Separator : uint8_t { kTabs, kSpaces };

// Tabs, if at least half of the rows have one between two cells.
Separator find_separator(const Input& input);

// A line of a column file that is not blank. Its views last until the next row is read.
struct ColumnRow {
  // The text of a column, which is empty past the row's end.
  std::string_view cell(size_t column) const {
    return column < cells.size() ? cells[column] : std::string_view();
  }
  // Either a comment or a word such as #tea.
  bool starts_with_hash() const { return text.starts_with('#'); }
  bool is_document_marker() const { return cell(0) == "-DOCSTART-" || cell(1) == "-DOCSTART-"; }

  int64_t line = 0;
  std::string_view text;
  std::vector<std::string_view> cells;  // trimmed; the last is not empty
  bool after_blank = false;
};

// Streams the rows of a column file. Quotes mean nothing: `"` is a word like any other.
class ColumnReader {
 public:
  ColumnReader(const Input& input, Separator separator) : lines_(input), separator_(separator) {}

  // Null at the end of the file.
  const ColumnRow* next();

 private:
  LineReader lines_;
  Separator separator_;
  ColumnRow row_;
};

// Each tab ends a cell; with Separator::kSpaces, each run of spaces and tabs does.
void split_cells(std::string_view line, Separator separator, std::vector<std::string_view>& cells);

}  // namespace quadriga
