#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "quadriga/formats/rows.h"

namespace quadriga {

// One format behind RowReader.
class RowSource {
 public:
  virtual ~RowSource() = default;

  virtual std::optional<Row> next() = 0;
  // For the log: how the file is read, and where the values come from.
  virtual std::string origin() const = 0;

  std::vector<std::string> chosen;
  std::map<std::string, int64_t> skipped;  // by a noun that says why
};

std::unique_ptr<RowSource> json_rows(const Input& input, std::vector<Field> fields);
std::unique_ptr<RowSource> table_rows(const Input& input, std::vector<Field> fields, bool is_tsv);
std::unique_ptr<RowSource> text_rows(const Input& input, const std::vector<Field>& fields);
std::unique_ptr<RowSource> parallel_rows(const Input& source, const std::optional<Input>& target);

// Of the first record, in the file's order.
std::vector<std::string> json_column_names(const Input& input);

inline constexpr const char* kTextColumn = "text";

[[noreturn]] void refuse_no_rows(const std::filesystem::path& path);

}  // namespace quadriga
