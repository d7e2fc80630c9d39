#include "quadriga/formats/field_choice.h"

#include <algorithm>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/fields.h"

namespace quadriga {
namespace {

// pandas writes its index under no name, and reads that back as "Unnamed: 0".
bool is_id(const std::string& name) {
  static const std::vector<std::string> usual = {"",      "#",   "id",   "idx",
                                                 "index", "uid", "guid", "uuid"};
  const std::string lower = lower_case(name);
  return find_name(usual, lower) || lower.ends_with("_id") || lower.ends_with(" id") ||
         lower.starts_with("unnamed: ") || lower.starts_with("__index_level_");
}

bool is_taken(const FieldPlaces& places, size_t column) {
  return std::ranges::contains(places, column);
}

[[noreturn]] void refuse(const Columns& columns, const std::string& cause,
                         const std::string& remedy) {
  std::vector<std::string> quoted = columns.names;
  for (std::string& name : quoted) name = quote(name);
  constexpr size_t kMostShown = 20;
  throw UserError(
      cat(columns.where, ": ", cause, "; the columns are ", join_some(quoted, kMostShown)),
      cat(remedy, columns.advice.empty() ? "" : " ", columns.advice));
}

std::string naming(const Columns& columns, const std::string& flags) {
  return cat("Give a column's name", columns.numbered ? ", or its number from 1," : "", " with ",
             flags, ".");
}

std::optional<size_t> only_column_named(const Columns& columns, const Field& field,
                                        const std::string& name) {
  const auto place = find_name(columns.names, name);
  if (place && std::ranges::count(columns.names, columns.names[*place]) > 1) {
    refuse(columns, cat("several columns are named ", quote(columns.names[*place])),
           cat("Rename one of them",
               columns.numbered ? ", or give its number with " + field.flag : "", "."));
  }
  return place;
}

void place_given(const Columns& columns, const std::vector<Field>& fields, FieldPlaces& places) {
  for (size_t i = 0; i < fields.size(); ++i) {
    const Field& field = fields[i];
    if (field.given.empty()) continue;
    auto place = columns.numbered ? numbered_place(field, columns.names.size()) : std::nullopt;
    if (!place) place = only_column_named(columns, field, field.given);
    if (!place) {
      refuse(columns, cat("there is no column ", quote(field.given), " for ", field.flag),
             naming(columns, field.flag));
    }
    if (const auto other = std::ranges::find(places, place); other != places.end()) {
      refuse(columns,
             cat(fields[other - places.begin()].flag, " and ", field.flag, " are both ",
                 quote(columns.names[*place])),
             "Give them different columns.");
    }
    places[i] = place;
  }
}

void place_usual(const Columns& columns, const std::vector<Field>& fields, FieldPlaces& places) {
  for (size_t i = 0; i < fields.size(); ++i) {
    for (const std::string& name : fields[i].usual) {
      if (places[i]) break;
      const auto place = only_column_named(columns, fields[i], name);
      if (place && !is_taken(places, *place)) places[i] = place;
    }
  }
}

void place_leftovers(const Columns& columns, const std::vector<Field>& fields,
                     FieldPlaces& places) {
  std::vector<size_t> left;
  for (size_t column = 0; column < columns.names.size(); ++column) {
    if (!is_taken(places, column) && !is_id(columns.names[column])) left.push_back(column);
  }
  std::vector<size_t> waiting;
  std::vector<std::string> flags;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (places[i] || !fields[i].takes_leftover) continue;
    waiting.push_back(i);
    flags.push_back(fields[i].flag);
  }
  if (waiting.empty()) return;
  if (waiting.size() > left.size())
    std::erase_if(waiting, [&](size_t i) { return !fields[i].required; });
  if (waiting.size() != left.size()) {
    refuse(columns, "cannot tell which column is for " + join(flags, " and which for "),
           naming(columns, join(flags, " and ")));
  }
  for (size_t i = 0; i < left.size(); ++i) places[waiting[i]] = left[i];
}

}  // namespace

FieldPlaces place_fields(const Columns& columns, const std::vector<Field>& fields) {
  FieldPlaces places(fields.size());
  place_given(columns, fields, places);
  place_usual(columns, fields, places);
  for (size_t i = 0; i < fields.size(); ++i) {
    const Field& field = fields[i];
    if (places[i] || !field.required || field.takes_leftover) continue;
    refuse(columns,
           cat("found no column for ", field.flag,
               field.usual.empty() ? "" : cat(" (usually ", join_some(field.usual), ")")),
           naming(columns, field.flag));
  }
  place_leftovers(columns, fields, places);
  return places;
}

std::optional<size_t> numbered_place(const Field& field, size_t width) {
  const auto number = parse_integer(field.given);
  if (!number || *number < 1 || static_cast<size_t>(*number) > width) return std::nullopt;
  return *number - 1;
}

size_t fields_named(const std::vector<std::string>& names, const std::vector<Field>& fields) {
  const auto is_there = [&](const std::string& name) {
    return !name.empty() && !parse_integer(name) && find_name(names, name);
  };
  return std::ranges::count_if(fields, [&](const Field& field) {
    return is_there(field.given) || std::ranges::any_of(field.usual, is_there);
  });
}

std::vector<std::string> names_at(const Columns& columns, const FieldPlaces& places) {
  std::vector<std::string> names(places.size());
  for (size_t i = 0; i < places.size(); ++i) {
    if (!places[i]) continue;
    const std::string& name = columns.names[*places[i]];
    names[i] = name.empty() ? cat("column ", *places[i] + 1) : name;
  }
  return names;
}

std::string describe_choice(const Columns& columns, const std::vector<Field>& fields,
                            const FieldPlaces& places) {
  const std::vector<std::string> names = names_at(columns, places);
  std::vector<std::string> taken;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (places[i]) taken.push_back(cat(fields[i].flag, " ", quote(names[i])));
  }
  std::vector<std::string> unused;
  for (size_t column = 0; column < columns.names.size(); ++column) {
    const std::string& name = columns.names[column];
    if (!is_taken(places, column) && !name.empty()) unused.push_back(quote(name));
  }
  return cat(taken.empty() ? "no column taken" : join(taken),
             unused.empty() ? "" : "; not used: " + join_some(unused));
}

}  // namespace quadriga
