#include "quadriga/formats/cell_reader.h"

#include <algorithm>
#include <utility>

#include "quadriga/base/strings.h"
#include "quadriga/formats/fields.h"

namespace quadriga {
namespace {

// Gathers the cells of one row from its characters.
class RowParser {
 public:
  RowParser(const Dialect& dialect, std::vector<std::string>& cells)
      : dialect_(dialect), cells_(cells) {}

  // False for a quote that is out of place, which is text unless `strict`.
  bool take(char c, bool strict) {
    const bool is_quote = c == '"' && dialect_.quotes != Quotes::kText;
    const bool is_padding = c == ' ' && dialect_.padded;
    if (place_ == Place::kEscaped) {
      place_ = Place::kQuoted;
      cell_ += c;
    } else if (place_ == Place::kQuoted && c == '\\' && dialect_.backslashes) {
      place_ = Place::kEscaped;
    } else if (place_ == Place::kQuoted) {
      if (is_quote) place_ = Place::kAfterQuote;
      cell_ += c;
    } else if (c == dialect_.separator) {
      end_cell();
    } else if (place_ == Place::kBefore) {
      if (!is_padding) place_ = is_quote ? Place::kQuoted : Place::kPlain;
      if (place_ == Place::kPlain) cell_ += c;
    } else if (place_ == Place::kPlain || is_padding) {
      cell_ += c;
      return !(is_quote && strict);
    } else if (is_quote && cell_.back() == '"') {
      place_ = Place::kQuoted;  // two stand for one
    } else {
      if (!is_quote) place_ = Place::kQuoted;
      cell_ += c;
      return !strict;
    }
    return true;
  }

  // Whether the row ends with its line.
  bool end_line() {
    if (place_ == Place::kQuoted) {
      cell_ += '\n';
      return false;
    }
    if (place_ != Place::kBefore || !cells_.empty()) end_cell();
    return true;
  }

 private:
  // After a quote, which may be the closing one, `cell_` ends with it and with any padding.
  enum class Place : uint8_t { kBefore, kPlain, kQuoted, kEscaped, kAfterQuote };

  void end_cell() {
    if (dialect_.padded) cell_.erase(cell_.find_last_not_of(' ') + 1);
    if (place_ == Place::kAfterQuote) cell_.pop_back();
    cells_.push_back(std::exchange(cell_, {}));
    place_ = Place::kBefore;
  }

  const Dialect& dialect_;
  std::vector<std::string>& cells_;
  std::string cell_;
  Place place_ = Place::kBefore;
};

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
    : lines_(input), dialect_(dialect) {}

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
  TableRow row{.line = line_ + 1};
  RowParser parser(dialect_, row.cells);
  const auto where = [&] { return locate(lines_.path(), row.line); };
  size_t bytes = 0;
  do {
    const auto line = next_line();
    if (!line && bytes == 0) return std::nullopt;
    if (!line || bytes > LineReader::kLongestLine) throw QuoteError(where(), true);
    // Leniency past a row's first line would let a stray quote swallow the rows that follow.
    const bool strict = bytes > 0 || dialect_.quotes == Quotes::kStrict;
    for (const char c : *line) {
      if (!parser.take(c, strict)) throw QuoteError(where(), false);
    }
    bytes += line->size() + 1;
  } while (!parser.end_line());
  return row;
}

}  // namespace quadriga
