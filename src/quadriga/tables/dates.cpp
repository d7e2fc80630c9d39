#include "quadriga/tables/dates.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace quadriga::tables {
namespace {

// Two digits under this are a year from 2000 on, as in a spreadsheet.
constexpr int kCenturyTurn = 30;

class DateScanner {
 public:
  DateScanner(const Words& words, DateOrder order) : words_(words), order_(order) {}

  std::optional<DateInText> at(size_t i) const {
    if (auto found = in_digits(i)) return found;
    Date date{.month = month(i)};
    size_t end = i + 1;
    if (date.month > 0) {
      date.day = day(end);
      if (date.day > 0) ++end;
    } else if (day(i) > 0) {
      if (is_of(end)) ++end;
      date = {0, month(end++), day(i)};
    }
    if (date.month == 0) {
      return year(i) > 0 ? std::optional(DateInText{{year(i)}, i, i + 1}) : std::nullopt;
    }
    if (is_of(end) && year(end + 1) > 0) ++end;
    date.year = joint(end) == '-' && joint(end - 1) == '-' ? any_year(end) : year(end);
    return DateInText{date, i, date.year > 0 ? end + 1 : end};
  }

 private:
  // Each is 0 where the word is not one.
  int whole(size_t i, int least, int most) const {
    if (i >= words_.size() || !words_[i].is_digits()) return 0;
    const double number = *words_[i].number;
    const bool fits = number >= least && number <= most && number == std::floor(number);
    return fits ? static_cast<int>(number) : 0;
  }
  int day(size_t i) const { return whole(i, 1, 31); }
  int month(size_t i) const { return i < words_.size() ? words_[i].month : 0; }
  int year(size_t i) const { return length(i) == 4 ? whole(i, 1000, 2200) : 0; }
  int any_year(size_t i) const {
    if (length(i) != 2 || !words_[i].is_digits()) return year(i);
    const int digits = whole(i, 0, 99);
    return digits + (digits < kCenturyTurn ? 2000 : 1900);
  }
  size_t length(size_t i) const { return i < words_.size() ? words_[i].text.size() : 0; }
  char joint(size_t i) const { return i < words_.size() ? words_[i].joint : '\0'; }
  bool is_of(size_t i) const { return i < words_.size() && words_[i].text == "of"; }

  std::optional<DateInText> in_digits(size_t i) const {
    const char mark = joint(i + 1);
    if (!std::string_view("-/.").contains(mark) || joint(i + 2) != mark) return std::nullopt;
    if (year(i) > 0 && whole(i + 1, 1, 12) > 0 && day(i + 2) > 0) {
      return DateInText{{year(i), day(i + 1), day(i + 2)}, i, i + 3};
    }
    // 10-3-12 is more often wins, losses and draws.
    const int last = mark == '-' ? year(i + 2) : any_year(i + 2);
    const int one = day(i);
    const int two = day(i + 1);
    if (last == 0 || std::min(one, two) == 0 || std::min(one, two) > 12) return std::nullopt;
    DateOrder proved = DateOrder::kUsual;
    if (std::max(one, two) > 12) proved = one > 12 ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
    const DateOrder order = proved == DateOrder::kUsual ? order_ : proved;
    const bool day_first = order == DateOrder::kUsual ? mark != '/' : order == DateOrder::kDayFirst;
    return DateInText{day_first ? Date{last, two, one} : Date{last, one, two}, i, i + 3, proved};
  }

  const Words& words_;
  DateOrder order_;
};

}  // namespace

std::string Date::text() const {
  const auto part = [](int value) {
    return value > 0 ? std::to_string(100 + value).substr(1) : "xx";
  };
  return (year > 0 ? std::to_string(year) : "xxxx") + "-" + part(month) + "-" + part(day);
}

std::vector<DateInText> dates_in(const Words& words, DateOrder order) {
  const DateScanner scanner(words, order);
  std::vector<DateInText> dates;
  for (size_t i = 0; i < words.size();) {
    const std::optional<DateInText> found = scanner.at(i);
    if (found) dates.push_back(*found);
    i = found ? found->end : i + 1;
  }
  return dates;
}

std::string month_name(int month) {
  return std::array{"January", "February", "March",     "April",   "May",      "June",
                    "July",    "August",   "September", "October", "November", "December"}
      .at(month - 1);
}

}  // namespace quadriga::tables
