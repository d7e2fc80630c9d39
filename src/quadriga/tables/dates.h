#pragma once

#include <cstdint>
#include <optional>

#include "quadriga/tables/words.h"

namespace quadriga::tables {

// A part that is not known is 0.
struct Date {
  int year = 0, month = 0, day = 0;

  bool operator==(const Date&) const = default;

  // As the digits yyyymmdd, which order dates.
  int key() const { return (year * 100 + month) * 100 + day; }
  // "2008-03-xx"
  std::string text() const;
};

// Of a date such as 03/04/2008.
enum class DateOrder : uint8_t {
  kUsual,  // the month comes first between slashes, and the day otherwise
  kDayFirst,
  kMonthFirst,
};

struct DateInText {
  Date date;
  size_t first, end;  // words
  // For one in digits that ends with its year: the order that it proves, or kUsual if both fit.
  std::optional<DateOrder> order;
};

// From left to right. A year alone and a month alone are dates too.
std::vector<DateInText> dates_in(const Words& words, DateOrder order = DateOrder::kUsual);

// From 1.
std::string month_name(int month);

}  // namespace quadriga::tables
