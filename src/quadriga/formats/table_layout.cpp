#include "quadriga/formats/table_layout.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "quadriga/base/strings.h"
#include "quadriga/formats/field_choice.h"
#include "quadriga/formats/fields.h"
#include "quadriga/formats/row_source.h"
#include "quadriga/formats/tsv_quotes.h"

namespace quadriga {
namespace {

constexpr size_t kSampledRows = 200;
constexpr size_t kMostAboveHeader = 10;  // rows

using Rows = std::span<const TableRow>;

// The first rows that are not empty, trimmed, as one dialect reads them.
struct Sample {
  Dialect dialect;
  std::vector<TableRow> rows;
  size_t header = 0;

  Rows table() const { return Rows(rows).subspan(header); }
};

// The separator in Excel's first line "sep=;".
std::optional<char> declared_separator(std::string_view line) {
  constexpr std::string_view kStart = "sep=";
  line = line.substr(0, line.find('\r'));
  if (line.size() != kStart.size() + 1 || !line.starts_with(kStart)) return std::nullopt;
  return line.back();
}

// Titles fill the first cell alone, above a wider table. Other rows above the header show only by
// naming no field where a later row does.
size_t find_header(Rows rows, const std::vector<Field>& fields) {
  const auto wide = std::ranges::count_if(rows, [](const TableRow& r) { return r.filled() > 1; });
  const size_t last = std::min(rows.size() - 1, kMostAboveHeader);
  const auto named = [&](size_t i) { return fields_named(rows[i].cells, fields); };
  size_t header = 0;
  while (header < last && 2 * wide >= std::ssize(rows) && named(header) == 0 &&
         rows[header].filled() == 1 && !rows[header].cells.front().empty()) {
    ++header;
  }
  if (named(header) > 0) return header;
  for (size_t i = header + 1; i <= last; ++i) {
    const bool after_gap = rows[i].line > rows[i - 1].line + 1;
    if (named(i) >= (after_gap && fields.size() == 1 ? 1 : 2)) return i;
  }
  return header;
}

Sample sample_of(const Input& input, const Dialect& dialect, bool declared,
                 const std::vector<Field>& fields) {
  Sample sample{.dialect = dialect};
  CellReader reader(input.preview(), dialect);
  if (declared) reader.next();
  try {
    for (auto row = reader.next(); row && sample.rows.size() < kSampledRows; row = reader.next()) {
      if (row->filled() == 0) continue;
      sample.rows.push_back(trimmed(std::move(*row)));
    }
  } catch (const QuoteError&) {  // NOLINT(bugprone-empty-catch)
    // The dialect is wrong, the preview ends here, or reading the table will report it.
  }
  if (!sample.rows.empty()) sample.header = find_header(sample.rows, fields);
  return sample;
}

// A sample is likelier if its header names more fields, and then if more rows are as wide.
auto likelihood(const Sample& sample, const std::vector<Field>& fields) {
  if (sample.rows.empty()) return std::tuple<size_t, int64_t, size_t>();
  const std::vector<std::string>& names = sample.table().front().cells;
  const int64_t fitting = std::ranges::count_if(sample.table(), [&](const TableRow& row) {
    return names.size() > 1 && row.cells.size() == names.size();
  });
  return std::tuple(fields_named(names, fields), fitting, names.size());
}

// Whether a space follows each separator of the header, as in "text, label".
bool is_padded(const Input& input, const Sample& sample) {
  if (sample.rows.empty() || sample.dialect.separator == '\t') return false;
  CellReader reader(input.preview(), sample.dialect);
  TableRow row;
  while (row.line < sample.table().front().line) row = reader.next().value();
  return row.cells.size() > 1 &&
         std::all_of(row.cells.begin() + 1, row.cells.end(),
                     [](const auto& cell) { return cell.starts_with(' '); });
}

bool is_number(const std::string& cell) {
  return cell.find_first_of("0123456789") != std::string::npos &&
         cell.find_first_not_of("0123456789+-.,") == std::string::npos;
}

bool is_sentence(const std::string& cell) {
  constexpr size_t kLongestName = 60;  // bytes
  const auto spaces = std::ranges::count(cell, ' ');
  return cell.size() > kLongestName || spaces >= 4 ||
         (spaces > 0 && std::string_view(".?!").contains(cell.back()));
}

// A name is no number or sentence, and is not among its column's values.
bool starts_with_data(Rows table, const std::vector<Field>& fields) {
  const std::vector<std::string>& first = table.front().cells;
  if (fields_named(first, fields) > 0) return false;
  // pandas names columns by their positions.
  if (std::ranges::search(first, std::vector<std::string>{"0", "1"}).size() == 2 &&
      std::ranges::all_of(first,
                          [](const auto& cell) { return cell.empty() || is_number(cell); })) {
    return false;
  }
  for (size_t i = 0; i < first.size(); ++i) {
    const auto repeats = [&](const TableRow& row) {
      return row.cells != first && i < row.cells.size() && row.cells[i] == first[i];
    };
    if (first[i].empty()) continue;
    if (is_number(first[i]) || is_sentence(first[i]) || std::ranges::any_of(table, repeats))
      return true;
  }
  return false;
}

}  // namespace

TableLayout layout_of(const Input& input, const std::vector<Field>& fields, bool is_tsv,
                      bool has_header) {
  LineReader lines(input.preview());
  const auto declared = declared_separator(lines.next().value_or(""));
  Dialect dialect{.cr_ends_line = ends_lines_with_cr(input)};
  const std::string separators = declared ? std::string{*declared} : is_tsv ? "\t" : ",;\t";

  std::optional<Sample> best;
  for (const char separator : separators) {
    dialect.separator = separator;
    if (is_tsv) {
      dialect.quotes = Quotes::kText;
      dialect.quotes = quotes_of_tsv(input, dialect);
    }
    Sample sample = sample_of(input, dialect, declared.has_value(), fields);
    if (!best || likelihood(sample, fields) > likelihood(*best, fields)) best = std::move(sample);
  }
  if (is_padded(input, *best)) {
    best->dialect.padded = true;
    best = sample_of(input, best->dialect, declared.has_value(), fields);
  }
  if (best->rows.empty()) {
    // A faulty quote in the first row is the likelier cause, if there is one.
    for (CellReader reader(input.preview(), best->dialect); reader.next();) {
    }
    refuse_no_rows(input.path());
  }

  const bool is_header = has_header || !starts_with_data(best->table(), fields);
  // Above data, what looked like a title may be a row with empty cells.
  const size_t width = best->table().front().cells.size();
  if (!is_header && best->rows.front().cells.size() == width) best->header = 0;
  const TableRow& first = best->table().front();
  if (is_tsv && is_header && first.cells.size() == 1 &&
      first.cells[0].find_first_of(",;") != std::string::npos) {
    throw UserError(cat(locate(input.path(), first.line),
                        ": expected tabs between the columns, found ", quote(first.cells[0])),
                    "If commas or semicolons separate them, give --file_format csv.");
  }
  return {best->dialect, first, is_header};
}

TableRow trimmed(TableRow row) {
  for (std::string& cell : row.cells) cell = std::string(trim(cell));
  return row;
}

}  // namespace quadriga
