#include <limits>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/field_choice.h"
#include "quadriga/formats/line_reader.h"
#include "quadriga/formats/row_source.h"

namespace quadriga {
namespace {

// A lone CR is text, so such a file would pass for one long line.
LineReader lines_of(const Input& input) {
  if (!ends_lines_with_cr(input)) return LineReader(input);
  throw UserError(
      cat(input.path().string(), ": expected lines that end in LF or CRLF, found only CR"),
      "Save the file with Unix or Windows line ends.");
}

class TextRows final : public RowSource {
 public:
  TextRows(const Input& input, const std::vector<Field>& fields) : lines_(lines_of(input)) {
    const Columns columns{
        .where = input.path().string(),
        .names = {kTextColumn},
        .advice =
            "The file was read as plain text, which has one column. If it is a table, give "
            "--file_format csv or tsv."};
    chosen = names_at(columns, place_fields(columns, fields));
  }

  std::optional<Row> next() override {
    const auto line = lines_.next();
    if (!line) return std::nullopt;
    Row row{std::vector<Json>(chosen.size()), lines_.number()};
    for (size_t i = 0; i < chosen.size(); ++i) {
      if (!chosen[i].empty()) row.values[i] = *line;
    }
    return row;
  }

  std::string origin() const override { return "plain text, one row a line"; }

 private:
  LineReader lines_;
};

// Reads to the end. A stream may have none, so it is given up after a while.
std::string length_of(LineReader& lines, bool is_stream) {
  constexpr int64_t kMostOfStream = 1'000'000;  // lines
  const int64_t limit =
      is_stream ? lines.number() + kMostOfStream : std::numeric_limits<int64_t>::max();
  while (lines.number() < limit && lines.next()) {
  }
  return cat(lines.number() < limit ? "" : "at least ", counted(lines.number(), "line"));
}

void require_same_length(LineReader& source, LineReader& target, bool is_stream) {
  const std::string source_length = length_of(source, is_stream);
  const std::string target_length = length_of(target, is_stream);
  if (source.number() == target.number()) return;
  throw UserError(
      cat(source.path().string(), " has ", source_length, ", but ", target.path().string(), " has ",
          target_length),
      "Parallel files need one line each for every pair. Look for a missing line, a line "
      "break inside a text, or blank lines at the end.");
}

class ParallelRows final : public RowSource {
 public:
  ParallelRows(const Input& source, const std::optional<Input>& target)
      : source_(lines_of(source)) {
    chosen = {"source", target ? "target" : ""};
    if (!target) return;
    if (!source.is_stream() && !target->is_stream()) {
      LineReader source_lines = lines_of(source);
      LineReader target_lines = lines_of(*target);
      require_same_length(source_lines, target_lines, false);
    }
    target_ = lines_of(*target);
  }

  std::optional<Row> next() override {
    const auto source = source_.next();
    const auto target = target_ ? target_->next() : std::nullopt;
    if (target_ && source.has_value() != target.has_value())
      require_same_length(source_, *target_, true);
    if (!source) return std::nullopt;
    return Row{{Json(*source), target ? Json(*target) : Json()}, source_.number()};
  }

  std::string origin() const override {
    return target_ ? "aligned by line with " + target_->path().string() : "one source a line";
  }

 private:
  LineReader source_;
  std::optional<LineReader> target_;
};

}  // namespace

std::unique_ptr<RowSource> text_rows(const Input& input, const std::vector<Field>& fields) {
  return std::make_unique<TextRows>(input, fields);
}

std::unique_ptr<RowSource> parallel_rows(const Input& source, const std::optional<Input>& target) {
  return std::make_unique<ParallelRows>(source, target);
}

}  // namespace quadriga
