#pragma once

#include <utility>

#include "quadriga/formats/rows.h"
#include "tests/formats/sample_file.h"

namespace quadriga {

using Fields = std::vector<Field>;

inline Fields text_and_label() {
  return {{.flag = "--text", .usual = {"text", "sentence"}, .takes_leftover = true},
          {.flag = "--label", .usual = {"label"}, .takes_leftover = true, .is_text = false}};
}

inline Input piped(std::string bytes, const char* name) {
  return Input::piped(name,
                      [left = std::move(bytes)]() mutable { return std::exchange(left, {}); });
}

inline Json all_rows(RowReader reader) {
  Json rows = Json::array();
  while (const auto row = reader.next()) rows.push_back(row->values);
  return rows;
}

// From a file. A pipe must give the same, even after a look at its columns.
inline Json rows_of(const std::string& bytes, const char* name,
                    const Fields& fields = text_and_label()) {
  const SampleFile file(bytes, name);
  Json rows = all_rows(RowReader(file.path(), fields));
  const Input pipe = piped(bytes, name);
  column_names(pipe, "auto");
  EXPECT_EQ(all_rows(RowReader(pipe, fields)), rows);
  return rows;
}

}  // namespace quadriga
