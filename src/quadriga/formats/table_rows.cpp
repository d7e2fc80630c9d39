#include <algorithm>
#include <utility>

#include "quadriga/base/strings.h"
#include "quadriga/formats/field_choice.h"
#include "quadriga/formats/fields.h"
#include "quadriga/formats/row_source.h"
#include "quadriga/formats/table_layout.h"
#include "quadriga/formats/tsv_quotes.h"

namespace quadriga {
namespace {

std::string separator_name(char separator) {
  if (separator == ',') return "comma";
  if (separator == ';') return "semicolon";
  return separator == '\t' ? "tab" : quote({&separator, 1});
}

// Without a header the columns have no names, so every field that is required needs a number.
Columns columns_of(const Input& input, const TableLayout& layout,
                   const std::vector<Field>& fields) {
  Columns columns{locate(input.path(), layout.first.line), layout.first.cells, true};
  if (layout.is_header) return columns;
  std::vector<std::string> flags;
  for (const Field& field : fields) {
    const bool wanted = field.required || !field.given.empty();
    if (wanted && !numbered_place(field, columns.names.size())) flags.push_back(field.flag);
  }
  if (!flags.empty()) {
    throw UserError(cat(columns.where, ": expected a header, found a row of data: ",
                        quote(join(columns.names, " | "))),
                    cat("Add a first row that names the columns, or give a number from 1 to ",
                        columns.names.size(), " with ", join(flags, " and "), "."));
  }
  for (size_t i = 0; i < columns.names.size(); ++i) columns.names[i] = cat("column ", i + 1);
  return columns;
}

class TableRows final : public RowSource {
 public:
  TableRows(const Input& input, std::vector<Field> fields, bool is_tsv)
      : path_(input.path()),
        fields_(std::move(fields)),
        layout_(layout_of(input, fields_, is_tsv)),
        columns_(columns_of(input, layout_, fields_)),
        places_(place_fields(columns_, fields_)),
        cells_(input, layout_.dialect),
        quotes_unsettled_(input.is_stream() && layout_.dialect.quotes == Quotes::kText) {
    chosen = names_at(columns_, places_);
  }

  std::optional<Row> next() override {
    while (auto row = cells_.next()) {
      if (row->filled() == 0) {
        ++skipped["empty row"];
      } else if (row->line < layout_.first.line) {
        ++skipped["title row"];
      } else if (!is_header(*row)) {
        check_quotes(*row);
        check_width(*row);
        return values_of(*row);
      } else if (row->line > layout_.first.line) {
        ++skipped["repeated header"];
      }
    }
    return std::nullopt;
  }

  std::string origin() const override {
    const Dialect& dialect = layout_.dialect;
    const char* quotes = dialect.quotes == Quotes::kText ? ", quotes as text" : ", quoted as CSV";
    return cat(separator_name(dialect.separator), "-separated",
               dialect.separator == '\t' ? quotes : "", layout_.is_header ? "" : ", no header",
               "; ", describe_choice(columns_, fields_, places_));
  }

 private:
  // Joined files repeat their header. In a single column, that could as well be a text.
  bool is_header(const TableRow& row) const {
    const TableRow& header = layout_.first;
    return layout_.is_header &&
           (row.line == header.line ||
            (row.filled() > 1 && std::ranges::equal(row.cells, header.cells, {}, trim)));
  }

  void check_quotes(const TableRow& row) const {
    if (!quotes_unsettled_) return;
    const auto cell = std::ranges::find_if(row.cells, has_escaped_quotes);
    if (cell == row.cells.end()) return;
    throw UserError(cat(locate(path_, row.line), ": ", quote(*cell),
                        " is quoted as in CSV, but by the stream's start its quotes are text"),
                    "If a spreadsheet or pandas wrote the table, give --file_format csv, which "
                    "also reads tabs. Otherwise read it without streaming.");
  }

  // Only cells that have neither a name nor a value may come and go.
  void check_width(const TableRow& row) const {
    const std::vector<std::string>& names = columns_.names;
    const std::vector<std::string>& longer = row.cells.size() > names.size() ? row.cells : names;
    const auto extra = longer.begin() + std::min(std::ssize(row.cells), std::ssize(names));
    if (std::all_of(extra, longer.end(), [](const auto& cell) { return trim(cell).empty(); }))
      return;
    const Dialect& dialect = layout_.dialect;
    throw UserError(
        cat(locate(path_, row.line), ": expected ", counted(std::ssize(names), "column"),
            " as in line ", layout_.first.line, ", found ", row.cells.size(), ": ",
            quote(join(row.cells, " | "))),
        dialect.quotes == Quotes::kText
            ? "Give each row the same number of tabs. If cells in quotes hold tabs or line breaks, "
              "give --file_format csv, which also reads tabs."
            : cat("Give each row a cell for each column, and put a cell that holds a ",
                  separator_name(dialect.separator), " or a line break in quotes."));
  }

  Row values_of(TableRow& row) const {
    row.cells.resize(columns_.names.size());
    Row taken{std::vector<Json>(fields_.size()), row.line};
    for (size_t i = 0; i < fields_.size(); ++i) {
      if (!places_[i]) continue;
      std::string& cell = row.cells[*places_[i]];
      taken.values[i] = fields_[i].is_text ? std::move(cell) : std::string(trim(cell));
    }
    return taken;
  }

  std::filesystem::path path_;
  std::vector<Field> fields_;
  TableLayout layout_;
  Columns columns_;
  FieldPlaces places_;
  CellReader cells_;
  bool quotes_unsettled_;
};

}  // namespace

std::unique_ptr<RowSource> table_rows(const Input& input, std::vector<Field> fields, bool is_tsv) {
  return std::make_unique<TableRows>(input, std::move(fields), is_tsv);
}

}  // namespace quadriga
