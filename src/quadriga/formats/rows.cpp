#include "quadriga/formats/rows.h"

#include <algorithm>
#include <utility>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/fields.h"
#include "quadriga/formats/json_reader.h"
#include "quadriga/formats/row_source.h"
#include "quadriga/formats/table_layout.h"

namespace quadriga {
namespace {

std::unique_ptr<RowSource> source_for(const Input& input, std::vector<Field> fields,
                                      const std::string& format) {
  if (format == "jsonl") return json_rows(input, std::move(fields));
  if (format == "text") return text_rows(input, fields);
  return table_rows(input, std::move(fields), format == "tsv");
}

}  // namespace

RowReader::RowReader(const Input& input, std::unique_ptr<RowSource> source)
    : path_(input.path()), source_(std::move(source)) {}

RowReader::RowReader(const Input& input, std::vector<Field> fields, const std::string& file_format)
    : RowReader(input, source_for(input, std::move(fields), row_format_of(input, file_format))) {}

RowReader RowReader::parallel(const Input& source, const std::optional<Input>& target) {
  return {source, parallel_rows(source, target)};
}

RowReader::RowReader(RowReader&&) noexcept = default;
RowReader& RowReader::operator=(RowReader&&) noexcept = default;
RowReader::~RowReader() = default;

std::optional<Row> RowReader::next() {
  std::optional<Row> row = source_->next();
  if (row) ++rows_;
  if (rows_ == 0) refuse_no_rows(path_);
  return row;
}

const std::vector<std::string>& RowReader::chosen() const { return source_->chosen; }

std::string RowReader::account() const {
  return cat(path_.string(), ": ", counted(rows_, "row"), "; ", source_->origin(),
             describe_skipped(source_->skipped));
}

void refuse_no_rows(const std::filesystem::path& path) {
  throw UserError(cat(path.string(), ": expected rows, found none"),
                  "The file is empty, or has only a header. Check that it is the right one.");
}

std::string row_format_of(const Input& input, const std::string& file_format) {
  static const std::vector<std::string> formats = {"auto", "jsonl", "csv", "tsv", "text"};
  if (!std::ranges::contains(formats, file_format)) {
    throw UserError(cat("--file_format ", quote(file_format), " is not one that this task reads"),
                    cat("Use one of ", join(formats), "."));
  }
  if (input.is_converted()) return "jsonl";
  if (file_format != "auto") return file_format;
  const std::filesystem::path& path = input.path();
  if (has_json_extension(path)) return "jsonl";
  if (has_extension(path, {".csv"})) return "csv";
  if (has_extension(path, {".tsv", ".tab"})) return "tsv";
  if (has_extension(path, {".xlsx", ".xls", ".ods", ".arrow"})) {
    throw UserError(cat(path.string(), ": ", path.extension().string(), " files are not read"),
                    "Save the table as CSV in UTF-8, or as JSON Lines.");
  }
  return !has_extension(path, {".txt"}) && starts_like_json(input) ? "jsonl" : "text";
}

std::vector<std::string> column_names(const Input& input, const std::string& file_format) {
  const std::string format = row_format_of(input, file_format);
  if (format == "jsonl") return json_column_names(input);
  if (format == "text") return {kTextColumn};
  return layout_of(input, {}, format == "tsv").first.cells;
}

}  // namespace quadriga
