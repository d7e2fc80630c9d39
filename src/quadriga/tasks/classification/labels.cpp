#include "quadriga/tasks/classification/labels.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/fields.h"

namespace quadriga::classification {
namespace {

constexpr size_t kMostLabels = 100'000;

std::optional<double> parse_number(const std::string& text) {
  double value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc() && stop == end && std::isfinite(value) ? std::optional(value)
                                                                     : std::nullopt;
}

// pandas writes whole numbers as 1.0 once a column has a gap.
std::string name_in(const Json& value, const std::string& place) {
  if (value.is_structured() || value.is_null()) {
    throw UserError(cat(place, ": expected a label, found ", quote(value.dump())),
                    "Give a name or a number, or a list of them.");
  }
  std::string name(value.is_string() ? trim(value.get_ref<const std::string&>()) : value.dump());
  if (name.ends_with(".0") && parse_integer(name.substr(0, name.size() - 2)))
    name.resize(name.size() - 2);
  return name;
}

[[noreturn]] void refuse_flags(const std::string& place) {
  throw UserError(cat(place, ": found a row of flags such as [0, 1], and not a list of labels"),
                  "List the labels that apply, by name or by number.");
}

// Of a cell such as ["a", "b"] or Python's ['a', 'b'].
Json list_in(std::string text) {
  if (!text.starts_with('[') || !text.ends_with(']')) return {};
  if (!text.contains('"')) std::ranges::replace(text, '\'', '"');
  const auto is_flat = [](int depth, Json::parse_event_t, Json&) { return depth < 3; };
  return Json::parse(text, is_flat, false);
}

}  // namespace

std::string name_of(Problem problem) {
  if (problem == Problem::kRegression) return "regression";
  return problem == Problem::kOneLabel ? "single_label_classification"
                                       : "multi_label_classification";
}

LabelCell LabelCell::read(const Json& value, const std::string& delimiter,
                          const std::string& place) {
  if (value.is_null()) return {};
  const Json list = value.is_string() ? list_in(value) : value;
  LabelCell cell{.is_list = list.is_array() || !delimiter.empty()};
  if (list.is_array()) {
    for (const Json& item : list) cell.names.push_back(name_in(item, place));
  } else {
    const std::string text = name_in(value, place);
    for (size_t at = 0; at <= text.size();) {
      const size_t end =
          std::min(delimiter.empty() ? text.size() : text.find(delimiter, at), text.size());
      cell.names.emplace_back(trim(std::string_view(text).substr(at, end - at)));
      at = end + std::max<size_t>(delimiter.size(), 1);
    }
  }
  std::erase(cell.names, "");
  const std::set<std::string> distinct(cell.names.begin(), cell.names.end());
  if (distinct.size() < cell.names.size() &&
      std::ranges::all_of(distinct, [](const auto& name) { return name == "0" || name == "1"; })) {
    refuse_flags(place);
  }
  cell.names.assign(distinct.begin(), distinct.end());
  return cell;
}

void LabelSurvey::add(const LabelCell& cell, const std::string& place) {
  all_are_flag_pairs &= cell.names == std::vector<std::string>{"0", "1"};
  has_lists |= cell.is_list;
  for (const std::string& name : cell.names) {
    const bool is_number = parse_number(name).has_value();
    if (!is_number && first_word.empty()) first_word = cat(place, ": ", quote(name));
    has_fractions |= is_number && !parse_integer(name);
    if (names.size() <= kMostLabels) names.insert(name);
  }
}

std::vector<std::string> LabelSurvey::sorted(const std::string& file) const {
  if (names.size() > kMostLabels) {
    throw UserError(cat(file, " has over ", counted(kMostLabels, "different label")),
                    "Check --label_column_name. For numbers, give --do_regression.");
  }
  if (all_are_flag_pairs) refuse_flags(file);
  std::vector<std::string> all(names.begin(), names.end());
  if (!first_word.empty()) return all;
  std::ranges::stable_sort(all, {}, parse_number);
  if (all.size() > 2 && all[0] == "-1" && all[1] == "0") {
    throw UserError(
        cat(file, " has the label -1, which some data sets give to rows without one"),
        cat("To skip those rows, give --labels=", join({all.begin() + 1, all.end()}, ","),
            ". To keep them, put -1 first in that list."));
  }
  return all;
}

Labels::Labels(Problem problem, std::vector<std::string> names, std::string delimiter,
               std::vector<std::string> numbered)
    : problem_(problem),
      names_(std::move(names)),
      numbered_(numbered.empty() ? names_ : std::move(numbered)),
      delimiter_(std::move(delimiter)) {
  for (int64_t id = 0; id < size(); ++id) {
    if (!ids_.emplace(names_[id], id).second) {
      throw UserError(cat("the label ", quote(names_[id]), " is listed twice"), "List each once.");
    }
  }
  if (std::ranges::any_of(names_, [](const auto& name) { return parse_integer(name).has_value(); }))
    return;
  for (int64_t number = 0; number < std::ssize(numbered_); ++number) {
    if (const std::optional<int64_t> known = id(numbered_[number]))
      ids_.emplace(cat(number), *known);
  }
}

std::optional<int64_t> Labels::id(const std::string& name) const {
  const auto found = ids_.find(name);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Gold> Labels::gold(const Json& value, const std::string& place) const {
  const LabelCell cell = LabelCell::read(value, delimiter_, place);
  const bool several = problem_ == Problem::kSeveralLabels;
  if (several ? value.is_null() : cell.names.empty()) return std::nullopt;
  if (!several && cell.names.size() > 1) {
    throw UserError(cat(place, ": found ", cell.names.size(), " labels, and this model gives one"),
                    "To train a head for several, give --label_delimiter, and "
                    "--ignore_mismatched_sizes if it replaces one.");
  }
  Gold gold;
  if (problem_ == Problem::kRegression) {
    const std::optional<double> number = parse_number(cell.names[0]);
    if (number) return Gold{.value = *number};
    throw UserError(cat(place, ": expected a number, found ", quote(cell.names[0])),
                    "Write it as 1234.5, or give --do_regression false.");
  }
  for (const std::string& name : cell.names) {
    if (!id(name) && name == "-1") return std::nullopt;
    if (!id(name)) gold.unknown = name;
    gold.ids.push_back(id(name).value_or(size()));
  }
  return gold;
}

}  // namespace quadriga::classification
