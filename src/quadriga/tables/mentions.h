#pragma once

#include "quadriga/tables/question.h"

namespace quadriga::tables {

// The cells that phrases of a question name, the likeliest few dozen, in the order of the phrases.
// `ordinary` words, such as "last" or a column's name, are no clear sign on their own.
std::vector<Entity> cells_named(const Words& words, const Table& table, const Span& ordinary);

// Its numbers and, if the table has dates, its dates.
std::vector<Entity> values_named(const Words& words, const Table& table);

}  // namespace quadriga::tables
