#pragma once

#include "quadriga/tables/question.h"

namespace quadriga::tables {

// Those marks of a view that follow from the table alone.
Flags<Mark> marks_of(const View& view, const Table& table);

}  // namespace quadriga::tables
