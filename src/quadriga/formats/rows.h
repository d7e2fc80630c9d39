#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "quadriga/base/json.h"
#include "quadriga/formats/input.h"

// Data with one example a row: JSON, CSV, TSV, plain text and parallel text. A nested JSON key is a
// column with dots in its name, such as translation.en.
namespace quadriga {

// A value that a task wants from each row.
struct Field {
  std::string flag;  // "--text_column_name", for messages
  // The user's choice: a name in any case, or in a table a number from 1. Empty: inferred.
  std::string given;
  std::vector<std::string> usual;  // names to infer it from, likeliest first
  // If not, a file or record may lack it, and its value is then null.
  bool required = true;
  // Where no usual name is there, the fields with this mark take the columns that remain, in order,
  // if there are as many. Columns of ids do not count.
  bool takes_leftover = false;
  // The value must be a string. Otherwise any JSON value passes, null too. A table's cells are all
  // strings.
  bool is_text = true;
  // In place of the value comes the text of its whole JSON record, where keys have their order.
  bool takes_record = false;
};

struct Row {
  std::vector<Json> values;  // one for each field, in order
  int64_t line = 0;          // where it starts, from 1
};

class RowSource;

// Streams a file's rows. Whatever is wrong with the file, such as having none, is a UserError.
class RowReader {
 public:
  // `file_format` is auto, jsonl, csv, tsv or text.
  RowReader(const Input& input, std::vector<Field> fields, const std::string& file_format = "auto");
  // Two values a row, aligned by line. Without a target, the second is null.
  static RowReader parallel(const Input& source, const std::optional<Input>& target);

  RowReader(RowReader&&) noexcept;
  RowReader& operator=(RowReader&&) noexcept;
  ~RowReader();

  std::optional<Row> next();

  // The name of the column that each field took, or nothing. Known after construction.
  const std::vector<std::string>& chosen() const;
  // One line for the log: the rows read, the columns taken, and what was skipped.
  std::string account() const;

 private:
  RowReader(const Input& input, std::unique_ptr<RowSource> source);

  std::filesystem::path path_;
  std::unique_ptr<RowSource> source_;
  int64_t rows_ = 0;
};

// jsonl, csv, tsv or text. Resolves auto by the extension, or else by whether it starts like JSON.
std::string row_format_of(const Input& input, const std::string& file_format);

// Of the header, or of the first record. Leaves a pipe unread.
std::vector<std::string> column_names(const Input& input, const std::string& file_format);

}  // namespace quadriga
