#pragma once

#include <vector>

#include "quadriga/formats/cell_reader.h"
#include "quadriga/formats/rows.h"

namespace quadriga {

struct TableLayout {
  Dialect dialect;
  TableRow first;         // the first row below any title, with its cells trimmed
  bool is_header = true;  // unless that row is plainly data
};

// From the table's first rows, leaving a pipe unread. The fields' names help to find the header.
TableLayout layout_of(const Input& input, const std::vector<Field>& fields, bool is_tsv);

// With its cells trimmed.
TableRow trimmed(TableRow row);

}  // namespace quadriga
