#include "quadriga/base/options.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ranges>
#include <stdexcept>
#include <utility>

#include "quadriga/base/error.h"
#include "quadriga/base/nearest.h"
#include "quadriga/base/setting.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

using List = std::vector<std::string>;

// The type of value that a target takes. For use in decltype only.
template <class Value>
Value value_of(Value*);
template <class Value>
Value value_of(std::optional<Value>*);

template <class Value>
bool takes(const Option::Target& target) {
  return std::visit([](auto* to) { return std::is_same_v<decltype(value_of(to)), Value>; }, target);
}

std::string to_text(bool value) { return value ? "true" : "false"; }
std::string to_text(int64_t value) { return std::to_string(value); }
std::string to_text(const std::string& value) { return value; }
std::string to_text(const List& value) { return join(value, ","); }

// The shortest text that reads back as the same number.
std::string to_text(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

template <class Value>
std::string to_text(const std::optional<Value>& value) {
  return value ? to_text(*value) : "";
}

// Finite numbers only. A whole number may be written 500.0 or 1e4, as dumps from Python do.
template <class Number>
std::optional<Number> parse_number(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error == std::errc() && end == word.data() + word.size() && std::isfinite(number)) {
    return number;
  }
  if constexpr (std::is_integral_v<Number>) {
    constexpr double kLargestExact = 0x1p53;
    const std::optional<double> real = parse_number<double>(word);
    if (real && *real == std::trunc(*real) && std::abs(*real) <= kLargestExact) {
      return static_cast<Number>(*real);
    }
  }
  return std::nullopt;
}

// A separator counts only between two items, because "," and "$," are part-of-speech tags.
List split_items(const std::string& word, char separator) {
  List items;
  for (const auto part : std::views::split(word, separator)) {
    const auto letters = std::views::common(part);
    std::string item(letters.begin(), letters.end());
    item.erase(0, item.find_first_not_of(' '));
    item.erase(item.find_last_not_of(' ') + 1);
    if (item.empty()) return {word};
    items.push_back(std::move(item));
  }
  return items;
}

List list_items(const Setting& setting) {
  if (setting.form == Setting::Form::kList) return setting.words;
  List items;
  for (const std::string& word : setting.words) {
    const bool spaced = setting.words.size() == 1 && !word.contains(',');
    items.append_range(split_items(word, spaced ? ' ' : ','));
  }
  return items;
}

}  // namespace

Option::Option(std::string name, Target target, std::string help, std::string group)
    : names_{std::move(name)}, target_(target), help_(std::move(help)), group_(std::move(group)) {
  default_text_ = is_secret_option(names_.front()) ? "" : value_text();
}

Option& Option::alias(std::string name) {
  names_.push_back(std::move(name));
  return *this;
}

Option& Option::choices(std::vector<std::string> values) {
  choices_ = std::move(values);
  return *this;
}

Option& Option::at_least(double bound) {
  bounds_.push_back({"at least", [](double a, double b) { return a >= b; }, bound});
  return *this;
}

Option& Option::above(double bound) {
  bounds_.push_back({"above", [](double a, double b) { return a > b; }, bound});
  return *this;
}

Option& Option::at_most(double bound) {
  bounds_.push_back({"at most", [](double a, double b) { return a <= b; }, bound});
  return *this;
}

Option& Option::below(double bound) {
  bounds_.push_back({"below", [](double a, double b) { return a < b; }, bound});
  return *this;
}

Option& Option::required() {
  required_ = true;
  return *this;
}

Option& Option::affects_result() {
  affects_result_ = true;
  return *this;
}

Option& Option::per_machine() {
  per_machine_ = true;
  return *this;
}

bool Option::is_switch() const { return takes<bool>(target_); }

std::string Option::expected() const {
  if (is_switch()) return "true or false";
  if (takes<List>(target_)) return choices_.empty() ? "a list" : "a list of " + join(choices_);
  if (takes<std::string>(target_)) return choices_.empty() ? "text" : "one of " + join(choices_);
  List limits;
  for (const Bound& bound : bounds_)
    limits.push_back(cat(bound.relation, " ", to_text(bound.limit)));
  return cat(takes<int64_t>(target_) ? "a whole number" : "a number", limits.empty() ? "" : ", ",
             join(limits, " and "));
}

std::string Option::value_text() const {
  return std::visit([](const auto* value) { return to_text(*value); }, target_);
}

void Option::check_choice(const Setting& setting, const std::string& word) const {
  if (choices_.empty() || std::ranges::contains(choices_, word)) return;
  const std::optional<std::string> guess = nearest(word, choices_);
  Setting{setting.name, setting.where, Setting::Form::kWords, {word}}.reject(
      "one of " + join(choices_), guess ? cat("Did you mean ", *guess, "?") : "Give one of those.");
}

template <class Value>
Value Option::read(const Setting& setting) const {
  const bool is_words = setting.form == Setting::Form::kWords;
  const bool is_one_word = is_words && setting.words.size() == 1;
  if constexpr (std::is_same_v<Value, bool>) {
    if (const std::optional<bool> truth = setting.truth()) return *truth;
  } else if constexpr (std::is_same_v<Value, List>) {
    if (setting.form == Setting::Form::kList || !setting.words.empty()) {
      List items = list_items(setting);
      for (const std::string& item : items) check_choice(setting, item);
      return items;
    }
  } else if constexpr (std::is_same_v<Value, std::string>) {
    if (is_one_word) {
      check_choice(setting, setting.words.front());
      return setting.words.front();
    }
  } else if (const auto number = parse_number<Value>(is_one_word ? setting.words.front() : "")) {
    const auto holds = [&](const Bound& bound) {
      return bound.holds(static_cast<double>(*number), bound.limit);
    };
    if (std::ranges::all_of(bounds_, holds)) return *number;
  }
  if (is_words && setting.words.size() > 1) {
    setting.reject("one value",
                   "Put a value with spaces in quotes, and a run file before the flags.");
  }
  setting.reject(expected(),
                 default_text_.empty() || required_
                     ? "Give such a value."
                     : cat("Give such a value, or leave it out for ", default_text_, "."));
}

void Option::set(const Setting& setting) {
  if (setting.form == Setting::Form::kNull) return;
  std::visit([&](auto* to) { *to = this->read<decltype(value_of(to))>(setting); }, target_);
  given_ = true;
}

void OptionSet::group(std::string title) { group_ = std::move(title); }

Option& OptionSet::add(std::string name, Option::Target target, std::string help) {
  if (find(name) != nullptr) throw std::logic_error(cat("--", name, " is declared twice"));
  return options_.emplace_back(std::move(name), target, std::move(help), group_);
}

bool OptionSet::given(const std::string& name) const {
  const Option* option = find(name);
  return option != nullptr && option->given_;
}

std::map<std::string, std::string> OptionSet::result_values() const {
  return values_where(&Option::affects_result_, true);
}

std::map<std::string, std::string> OptionSet::shared_values() const {
  return values_where(&Option::per_machine_, false);
}

std::map<std::string, std::string> OptionSet::values_where(bool Option::* mark, bool wanted) const {
  std::map<std::string, std::string> values;
  for (const Option& option : options_) {
    if (option.*mark == wanted && !is_secret_option(option.name())) {
      values["--" + option.name()] = option.value_text();
    }
  }
  return values;
}

const Option* OptionSet::find(const std::string& name) const {
  const auto found = std::ranges::find_if(
      options_, [&](const Option& option) { return std::ranges::contains(option.names(), name); });
  return found == options_.end() ? nullptr : &*found;
}

Option* OptionSet::find(const std::string& name) {
  return const_cast<Option*>(std::as_const(*this).find(name));
}

void OptionSet::check_required() const {
  List missing;
  for (const Option& option : options_) {
    if (option.required_ && (!option.given_ || option.value_text().empty())) {
      missing.push_back("--" + option.name());
    }
  }
  if (missing.empty()) return;
  throw UserError(cat(join(missing), missing.size() == 1 ? " is" : " are", " required"),
                  "Give a value as a flag or in the run file; --help describes every option.");
}

}  // namespace quadriga
