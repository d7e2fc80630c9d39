#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "quadriga/formats/column_rows.h"
#include "quadriga/formats/tagged_text.h"

namespace quadriga {

// O, or a tag with a prefix such as B-PER: what marks a column as one of tags.
bool is_span_tag(std::string_view cell);

// 1-2 or 8.1: in CoNLL-U, the index of a multiword token or of an empty node.
bool is_compound_index(std::string_view cell);

// Counts over the cells of one column.
struct ColumnProfile {
  static constexpr size_t kMostValues = 2000;

  int64_t filled = 0;  // neither empty nor a placeholder, _ or -
  int64_t integers = 0;
  int64_t compounds = 0;   // is_compound_index
  int64_t span_tags = 0;   // is_span_tag
  int64_t outside = 0;     // O
  int64_t chunk_tags = 0;  // B-NP, I-VP, ...
  int64_t phrases = 0;     // of five words or more
  int64_t joined = 0;      // a word and a tag with a comma or the like between them
  int64_t quoted = 0;      // "like this"
  int64_t repeats = 0;     // empty, or the same as in the sentence's previous row
  std::set<std::string, std::less<>> values;  // the first kMostValues distinct ones
};

// What a pass over a column file's preview shows of its shape. The header, document markers and
// lines that may be comments are left out of the counts.
struct ColumnSurvey {
  static constexpr size_t kMostColumns = 1024;

  // The format's column names help to recognise a header.
  ColumnSurvey(const Input& input, const TaggedFormat& format);

  bool most(int64_t count) const { return 2 * count > rows; }
  bool nearly_all(int64_t count) const { return 10 * count >= 9 * rows; }
  bool holds_span_tags(size_t column) const { return most(columns[column].span_tags); }
  bool holds_numbers(size_t column) const {
    return nearly_all(columns[column].integers + columns[column].compounds);
  }
  // One value for a whole sentence, such as its id.
  bool holds_constants(size_t column) const { return most(columns[column].repeats); }

  std::filesystem::path path;
  Separator separator;
  std::vector<std::string> header;
  std::vector<std::string> names;  // from the header, `# global.columns` or CoNLL-U; or none
  std::vector<ColumnProfile> columns;
  int64_t rows = 0;
  int64_t sentences = 0;  // as blank lines and markers divide them
  int64_t bytes = 0;
  size_t width = 0;  // the commonest number of cells
  int64_t rows_of_width = 0;
  int64_t first_line = 0;
  std::vector<std::string> first_row;
};

}  // namespace quadriga
