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
// If the caller knows that it `has_header`, names may look like data, as years do.
TableLayout layout_of(const Input& input, const std::vector<Field>& fields, bool is_tsv,
                      bool has_header = false);

// With its cells trimmed.
TableRow trimmed(TableRow row);

}  // namespace quadriga
