#include "quadriga/tables/matching.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "quadriga/base/strings.h"
#include "quadriga/formats/fields.h"

namespace quadriga::tables {
namespace {

constexpr double kTolerance = 1e-6;

// Without one ornament at its end or around it, if it has any.
std::string_view plainer(std::string_view text) {
  for (const std::string_view mark : {"•", "♦", "†", "‡", "*", "#", "+"}) {
    if (text.ends_with(mark)) return text.substr(0, text.size() - mark.size());
  }
  if (text.size() < 2) return text;
  const std::string_view inner = text.substr(0, text.size() - 1);
  if (text.back() == '"') return inner.rfind('"') == 0 ? inner.substr(1) : text;
  if (text.back() != ']' && text.back() != ')') return text;
  const size_t after_last = inner.rfind(text.back()) + 1;
  const size_t open = inner.find(text.back() == ']' ? "[" : " (", std::max<size_t>(after_last, 1));
  if (open != text.npos) return text.substr(0, open);
  return text.front() == '[' && parse_integer(inner.substr(1)) ? "" : text;
}

std::optional<double> exact_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::optional<Date> exact_date(std::string_view text) {
  const size_t first = text.find('-');
  const size_t last = text.rfind('-');
  if (first == last) return std::nullopt;
  const auto part = [](std::string_view digits, int most) {
    if (digits == "xx" || digits == "xxxx") return 0;
    const int64_t value = parse_integer(digits).value_or(0);
    return value >= 1 && value <= most ? static_cast<int>(value) : -1;
  };
  const Date date{part(text.substr(0, first), 9999),
                  part(text.substr(first + 1, last - first - 1), 12),
                  part(text.substr(last + 1), 31)};
  if (std::min({date.year, date.month, date.day}) < 0 || date == Date()) return std::nullopt;
  return date;
}

std::vector<Denotation> without_repeats(std::span<const Denotation> items) {
  std::vector<Denotation> kept;
  for (const Denotation& item : items) {
    const auto repeats = [&](const Denotation& other) { return item.repeats(other); };
    if (std::ranges::none_of(kept, repeats)) kept.push_back(item);
  }
  return kept;
}

}  // namespace

std::string normalised(std::string_view text) {
  const std::string plain = folded(text);
  std::string_view rest = plain;
  for (size_t size = plain.npos; size != rest.size();) {
    size = rest.size();
    rest = trim(plainer(rest));
  }
  if (rest.ends_with('.')) rest.remove_suffix(1);
  return std::string(trim(rest));
}

Denotation::Denotation(std::string_view text, std::string_view canonical)
    : text_(normalised(text)), number_(exact_number(canonical)), date_(exact_date(canonical)) {
  if (!date_ || date_->month > 0 || date_->day > 0) return;
  number_ = date_->year;
  date_.reset();
}

bool Denotation::is_number(double number) const {
  return number_ && std::abs(*number_ - number) < kTolerance;
}

bool Denotation::matches(const Denotation& other) const {
  return text_ == other.text_ || (other.number_ && is_number(*other.number_)) ||
         (date_ && date_ == other.date_);
}

bool Denotation::repeats(const Denotation& other) const {
  return number_ == other.number_ && date_ == other.date_ &&
         (number_ || date_ || text_ == other.text_);
}

std::string canonical_form(std::string_view text) {
  const Words words = words_of(text);
  const std::vector<DateInText> dates = dates_in(words);
  if (dates.size() == 1 && dates[0].end - dates[0].first == words.size() &&
      dates[0].date.month > 0) {
    return dates[0].date.text();
  }
  // A number, perhaps with its unit. A time of day or of a race stays text.
  const bool has_unit = words.size() == 2 && !words[1].number && words[1].joint == ' ';
  if ((words.size() == 1 || has_unit) && words[0].is_digits() && !text.contains(':')) {
    return number_text(*words[0].number);
  }
  return std::string(text);
}

Target::Target(const std::vector<std::string>& items, const std::vector<std::string>& canonical) {
  for (size_t i = 0; i < items.size(); ++i) {
    items_.emplace_back(items[i], canonical.empty() ? canonical_form(items[i]) : canonical.at(i));
  }
  items_ = without_repeats(items_);
}

bool Target::has(const Denotation& item) const {
  return std::ranges::any_of(items_, [&](const Denotation& own) { return own.matches(item); });
}

bool Target::accepts(std::span<const Denotation> answer) const {
  const auto is_given = [&](const Denotation& own) {
    return std::ranges::any_of(answer, [&](const Denotation& item) { return own.matches(item); });
  };
  return std::ranges::all_of(items_, is_given) && without_repeats(answer).size() == items_.size();
}

bool Target::accepts(const std::vector<std::string>& answer) const {
  return accepts(std::vector<Denotation>(answer.begin(), answer.end()));
}

}  // namespace quadriga::tables
