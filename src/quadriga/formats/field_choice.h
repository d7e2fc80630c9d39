#pragma once

#include <optional>
#include <string>
#include <vector>

#include "quadriga/formats/rows.h"

namespace quadriga {

// What a file offers to the fields.
struct Columns {
  std::string where;  // with which a message starts
  std::vector<std::string> names;
  bool numbered = false;  // they may be given by number
  std::string advice;     // added to each remedy
};

// For each field, the position of its column.
using FieldPlaces = std::vector<std::optional<size_t>>;

// Given columns come first, then usual names, then leftovers. No column serves two fields.
FieldPlaces place_fields(const Columns& columns, const std::vector<Field>& fields);

// The position that the user gave as a number, in a table of this width.
std::optional<size_t> numbered_place(const Field& field, size_t width);

// How many of the fields find their given name, or a usual one, among these.
size_t fields_named(const std::vector<std::string>& names, const std::vector<Field>& fields);

// As RowReader::chosen.
std::vector<std::string> names_at(const Columns& columns, const FieldPlaces& places);

// For the log: the columns taken, and those not used.
std::string describe_choice(const Columns& columns, const std::vector<Field>& fields,
                            const FieldPlaces& places);

}  // namespace quadriga
