#include "quadriga/formats/tsv_quotes.h"

#include <algorithm>

#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

bool is_enclosed(std::string_view cell) {
  return cell.size() >= 2 && cell.starts_with('"') && cell.ends_with('"');
}

// What the file shows when its quotes are read as text.
struct Signs {
  bool certain = false;  // a quoted header, escaped quotes, or a row broken inside quotes
  int64_t enclosed = 0;
  int64_t enclosed_with_comma = 0;  // Excel quotes these, and leaves other plain cells alone
  int64_t unclear_line = 0;         // an unpaired quote where a single column can show no break
};

Signs signs_of(const Input& preview, const Dialect& literal) {
  Signs signs;
  size_t width = 0;
  CellReader reader(preview, literal);
  while (const auto row = reader.next()) {
    if (row->filled() == 0) continue;
    bool unpaired = false;
    for (const std::string& cell : row->cells) {
      unpaired |= std::ranges::count(cell, '"') % 2 == 1;
      if (!is_enclosed(cell)) continue;
      ++signs.enclosed;
      if (cell.contains(',')) ++signs.enclosed_with_comma;
      signs.certain |= width == 0 || has_escaped_quotes(cell);
    }
    signs.certain |= unpaired && row->cells.size() != width;
    if (signs.certain) break;
    if (unpaired && width == 1 && signs.unclear_line == 0) signs.unclear_line = row->line;
    width = row->cells.size();
  }
  return signs;
}

bool is_properly_quoted(const Input& input, Dialect dialect) {
  dialect.quotes = Quotes::kStrict;
  try {
    CellReader reader(input.preview(), dialect);
    while (reader.next()) {
    }
    return true;
  } catch (const QuoteError& error) {
    return error.file_ended && input.is_stream();
  }
}

}  // namespace

Quotes quotes_of_tsv(const Input& input, const Dialect& literal) {
  const Signs signs = signs_of(input.preview(), literal);
  const bool quoted =
      signs.certain || (signs.enclosed > 0 && signs.enclosed == signs.enclosed_with_comma);
  if ((!quoted && signs.unclear_line == 0) || !is_properly_quoted(input, literal))
    return Quotes::kText;
  if (quoted) return Quotes::kStrict;
  throw UserError(
      cat(locate(input.path(), signs.unclear_line),
          ": cannot tell whether the quote here is text or opens a cell of several lines"),
      "Save the table as CSV or JSON Lines. For one text a line, remove the header and "
      "give --file_format text.");
}

bool has_escaped_quotes(std::string_view cell) {
  if (!is_enclosed(cell)) return false;
  cell = cell.substr(1, cell.size() - 2);
  size_t pairs = 0;
  for (size_t at = cell.find('"'); at != std::string_view::npos; at = cell.find('"', at + 2)) {
    if (!cell.substr(at).starts_with(R"("")")) return false;
    ++pairs;
  }
  return pairs > 0;
}

}  // namespace quadriga
