#include "quadriga/formats/grid.h"

#include <algorithm>
#include <utility>

#include "quadriga/base/files.h"
#include "quadriga/base/sizes.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/fields.h"
#include "quadriga/formats/row_source.h"
#include "quadriga/formats/table_layout.h"

namespace quadriga {
namespace {

bool escapes_with_backslashes(std::string_view bytes) {
  if (!bytes.contains('\\')) return false;
  bool is_inside = false;
  for (size_t at = bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0; at < bytes.size(); ++at) {
    const char next = at + 1 < bytes.size() ? bytes[at + 1] : '\n';
    if (bytes[at] == '"') {
      if (is_inside && next == '"') return false;
      is_inside = !is_inside;
    } else if (!is_inside) {
      if (!std::string_view(",\r\n").contains(bytes[at])) return false;
    } else if (bytes[at] == '\\') {
      if (next != '"' && next != '\\') return false;
      ++at;
    }
  }
  return !is_inside;
}

TableLayout layout_of_grid(const fs::path& path) {
  if (File::open_input(path).size() > Grid::kMostBytes) {
    throw UserError(cat(path.string(), ": a table may have up to ", size_text(Grid::kMostBytes)),
                    "Keep only the rows and columns that the questions are about.");
  }
  if (has_json_extension(path) || has_extension(path, {".xlsx", ".xls", ".ods", ".parquet"})) {
    throw UserError(cat(path.string(), ": expected a table in CSV or TSV"),
                    "Save it as CSV in UTF-8, with a header.");
  }
  const bool is_tsv = has_extension(path, {".tsv", ".tab"});
  if (is_tsv || !escapes_with_backslashes(read_file(path)))
    return layout_of(path, {}, is_tsv, true);
  const Dialect dialect{.backslashes = true};
  return {dialect, trimmed(CellReader(path, dialect).next().value())};
}

// Programs name columns, so each needs a name of its own.
void name_apart(std::vector<std::string>& names) {
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (name->empty()) *name = cat("column ", name - names.begin() + 1);
    std::string own = *name;
    for (int copy = 2; std::find(names.begin(), name, own) != name; ++copy) {
      own = cat(*name, " (", copy, ")");
    }
    *name = std::move(own);
  }
}

// Spreadsheets leave columns with neither a name nor a value.
void drop_unused_columns(Grid& grid) {
  for (int64_t column = std::ssize(grid.names) - 1; column >= 0; --column) {
    const auto is_blank = [&](const auto& cells) { return cells[column].empty(); };
    if (!is_blank(grid.names) || !std::ranges::all_of(grid.rows, is_blank)) continue;
    grid.names.erase(grid.names.begin() + column);
    for (auto& cells : grid.rows) cells.erase(cells.begin() + column);
  }
}

void check_size(const std::string& where, size_t found, int64_t most, const std::string& noun) {
  if (std::cmp_less_equal(found, most)) return;
  throw UserError(cat(where, ": a table may have up to ", counted(most, noun)),
                  cat("Keep only the ", noun, "s that the questions are about."));
}

}  // namespace

Grid read_grid(const fs::path& path) {
  const TableLayout layout = layout_of_grid(path);
  Grid grid{layout.first.cells};
  while (std::ssize(grid.names) > Grid::kMostColumns && grid.names.back().empty()) {
    grid.names.pop_back();
  }
  check_size(locate(path, layout.first.line), grid.names.size(), Grid::kMostColumns, "column");
  const auto skip = [&](const std::string& kind) {
    if (!std::ranges::contains(grid.skipped, kind)) grid.skipped.push_back(kind);
  };
  CellReader reader(path, layout.dialect);
  while (std::optional<TableRow> read = reader.next()) {
    TableRow row = trimmed(std::move(*read));
    if (row.filled() == 0 || row.line == layout.first.line) continue;
    if (row.filled() == 1 && row.cells.front().starts_with("```")) {
      skip("a Markdown fence");
      continue;
    }
    if (row.line < layout.first.line || (row.filled() > 1 && row.cells == layout.first.cells)) {
      skip(row.line < layout.first.line ? "a title row" : "a repeated header");
      continue;
    }
    while (row.cells.back().empty()) row.cells.pop_back();
    if (row.cells.size() > grid.names.size()) {
      throw UserError(
          cat(locate(path, row.line), ": expected ", counted(std::ssize(grid.names), "column"),
              " as in line ", layout.first.line, ", found ", row.cells.size(), ": ",
              quote(join(row.cells, " | "))),
          "Name every column, and put a cell that holds the separator in quotes.");
    }
    row.cells.resize(grid.names.size());
    grid.rows.push_back(std::move(row.cells));
    check_size(locate(path, row.line), grid.rows.size(), Grid::kMostRows, "row");
  }
  if (grid.rows.empty()) refuse_no_rows(path);
  drop_unused_columns(grid);
  name_apart(grid.names);
  return grid;
}

}  // namespace quadriga
