#include "quadriga/formats/cell_reader.h"

#include <algorithm>
#include <new>

#include "quadriga/base/strings.h"
#include "quadriga/formats/fields.h"

namespace quadriga {
namespace {

struct Progress {
  TableRow row;
  bool ended = false;
};

void end_cell(void* text, size_t size, void* progress) {
  static_cast<Progress*>(progress)->row.cells.emplace_back(
      std::string_view(static_cast<const char*>(text), size));
}

void end_row(int /*character*/, void* progress) { static_cast<Progress*>(progress)->ended = true; }

void destroy(csv_parser* parser) {
  csv_free(parser);
  delete parser;
}

template <unsigned char... Members>
int is_among([[maybe_unused]] unsigned char c) {
  return ((c == Members) || ...);
}

}  // namespace

size_t TableRow::filled() const {
  return std::ranges::count_if(cells, [](const std::string& cell) { return !trim(cell).empty(); });
}

QuoteError::QuoteError(const std::string& where, bool at_end)
    : UserError(cat(where, ": the row that starts here has a quote that ",
                    at_end ? "never closes" : "is out of place"),
                R"(Put a cell that has quotes in quotes, and double its own: "a ""b"" c".)"),
      file_ended(at_end) {}

CellReader::CellReader(const Input& input, const Dialect& dialect)
    : lines_(input), dialect_(dialect), parser_(new csv_parser, destroy) {
  constexpr size_t kGrowth = 64 << 10;  // bytes
  csv_init(parser_.get(), 0);
  csv_set_blk_size(parser_.get(), kGrowth);
  csv_set_delim(parser_.get(), dialect.separator);
  csv_set_term_func(parser_.get(), is_among<'\n'>);
  csv_set_space_func(parser_.get(), dialect.padded ? is_among<' '> : is_among<>);
  // LineReader lets no NUL through.
  if (dialect.quotes == Quotes::kText) csv_set_quote(parser_.get(), '\0');
}

std::optional<std::string_view> CellReader::next_line() {
  if (rest_.empty()) {
    const auto line = lines_.next();
    if (!line) return std::nullopt;
    rest_ = *line;
  }
  const std::string_view line = dialect_.cr_ends_line ? rest_.substr(0, rest_.find('\r')) : rest_;
  rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
  ++line_;
  return line;
}

std::optional<TableRow> CellReader::next() {
  Progress progress{.row = {.line = line_ + 1}};
  const auto where = [&] { return locate(lines_.path(), progress.row.line); };
  for (size_t bytes = 0; !progress.ended;) {
    const auto line = next_line();
    if (!line && bytes == 0) return std::nullopt;
    if (!line || bytes > LineReader::kLongestLine) throw QuoteError(where(), true);
    // Leniency past a row's first line would let a stray quote swallow the rows that follow.
    const bool strict = bytes > 0 || dialect_.quotes == Quotes::kStrict;
    csv_set_opts(parser_.get(), CSV_REPALL_NL | (strict ? CSV_STRICT : 0));
    for (const std::string_view part : {*line, std::string_view("\n")}) {
      bytes += part.size();
      csv_parse(parser_.get(), part.data(), part.size(), end_cell, end_row, &progress);
      if (csv_error(parser_.get()) == CSV_EPARSE) throw QuoteError(where(), false);
      if (csv_error(parser_.get()) != CSV_SUCCESS) throw std::bad_alloc();
    }
  }
  return std::move(progress.row);
}

}  // namespace quadriga
