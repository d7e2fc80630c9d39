#include "quadriga/tables/table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <unordered_map>

#include "quadriga/base/hash.h"
#include "quadriga/formats/fields.h"
#include "quadriga/tables/language.h"

namespace quadriga::tables {
namespace {

using Kind = View::Kind;
using Texts = std::vector<std::string>;

// A cell's number is among its first words, as in "W 27-24" or "Round 3".
constexpr int64_t kWordsBeforeNumber = 2;

bool is_blank(const std::string& plain) {
  return plain.find_first_not_of("-? ") == plain.npos || plain == "n/a";
}

bool has_decimal_commas(const Texts& cells) {
  return 4 * std::ranges::count_if(cells, has_decimal_comma) > std::ssize(cells);
}

// As 950 and 1.200 together do.
bool may_group_with_points(const Texts& cells) {
  int64_t whole = 0;
  int64_t grouped = 0;
  for (const std::string& cell : cells) {
    const size_t end = cell.find_first_not_of("0123456789");
    const bool is_grouped = end >= 1 && end <= 3 && cell[end] == '.' && cell.size() == end + 4;
    if (end != cell.npos && (!is_grouped || cell.starts_with('0'))) return false;
    if (cell.size() > 1) ++(is_grouped ? grouped : whole);
  }
  return whole > 0 && grouped > 0;
}

// Whether the first row has words in each column that otherwise has numbers.
bool has_second_header(const Table& table) {
  int columns = 0;
  for (const View& view : table.views) {
    if (view.kind != Kind::kNumber) continue;
    if (!std::isnan(view.numbers.front())) return false;
    if (table.views[view.column].values.front() != View::kBlank) ++columns;
  }
  return columns > 1;
}

// The views of one column.
class ColumnReader {
 public:
  // A column that shows no decimal comma follows any other that does.
  ColumnReader(Table& table, int column, Texts cells, bool others_have_decimal_commas)
      : table_(table), column_(column), cells_(std::move(cells)) {
    const auto has_comma = [](const std::string& cell) { return cell.contains(','); };
    const bool decimal_comma =
        has_decimal_commas(cells_) ||
        (others_have_decimal_commas && std::ranges::none_of(cells_, has_comma));
    if (!decimal_comma && may_group_with_points(cells_)) {
      table_.doubts.emplace_back("numbers such as 1.200 among whole ones (read as decimals)");
    }
    for (const std::string& cell : cells_) words_.push_back(words_of(cell, decimal_comma));
    filled_ = std::ranges::count_if(words_, [](const Words& words) { return !words.empty(); });
  }

  const std::vector<Words>& words() const { return words_; }

  void add_views() {
    table_.views[column_] = text_view(Kind::kText, cells_);
    if (!add_dates() && !add_numbers()) add_parts();
  }

 private:
  bool is_usual(int64_t count) const { return count > 0 && 2 * count >= filled_; }

  View text_view(Kind kind, const Texts& cells) const {
    View view{kind, column_};
    std::unordered_map<std::string, int32_t> places;
    for (const std::string& cell : cells) {
      std::string plain = folded(cell);
      if (is_blank(plain)) {
        view.values.push_back(View::kBlank);
        continue;
      }
      const auto [entry, is_new] = places.try_emplace(std::move(plain), view.texts.size());
      view.values.push_back(entry->second);
      if (!is_new) continue;
      view.texts.push_back(cell);
      view.denotations.emplace_back(cell);
    }
    return view;
  }

  bool add_ordered(Kind kind, const std::vector<double>& numbers) {
    if (!is_usual(std::ranges::count_if(numbers, [](double x) { return !std::isnan(x); })))
      return false;
    table_.views.push_back({.kind = kind, .column = column_, .numbers = numbers});
    return true;
  }

  bool add_numbers() {
    std::vector<double> first, second;
    for (const Words& words : words_) {
      const auto one = std::ranges::find_if(words, &Word::is_digits);
      const bool has_one = one != words.end() && one - words.begin() <= kWordsBeforeNumber;
      const auto two =
          has_one ? std::find_if(one + 1, words.end(), std::mem_fn(&Word::is_digits)) : words.end();
      first.push_back(has_one ? *one->number : NAN);
      second.push_back(two != words.end() ? *two->number : NAN);
      // The second year of 1984-85.
      if (first.back() > 1000 && second.back() < 100 && two->joint == '-') {
        second.back() += 100 * std::ceil((first.back() - second.back()) / 100);
      }
    }
    if (!add_ordered(Kind::kNumber, first)) return false;
    add_ordered(Kind::kSecondNumber, second);
    return true;
  }

  void add_parts() {
    Texts heads, tails;
    int64_t divided = 0;
    for (const std::string_view cell : cells_) {
      const size_t last = cell.rfind(", ");
      divided += last != cell.npos ? 1 : 0;
      heads.emplace_back(trim(cell.substr(0, cell.find(", "))));
      tails.emplace_back(trim(last != cell.npos ? cell.substr(last + 1) : cell));
    }
    if (!is_usual(divided)) return;
    table_.views.push_back(text_view(Kind::kHead, heads));
    table_.views.push_back(text_view(Kind::kTail, tails));
  }

  DateOrder settle_date_order() {
    DateOrder& order = table_.columns[column_].order;
    bool is_open = false;
    for (const Words& words : words_) {
      for (const DateInText& found : dates_in(words)) {
        is_open |= found.order.has_value() && found.date.day != found.date.month;
        if (order == DateOrder::kUsual) order = found.order.value_or(order);
      }
    }
    if (is_open && order == DateOrder::kUsual) {
      table_.doubts.emplace_back(
          "dates that may start with the day or the month (read as m/d/y, d.m.y or d-m-y)");
    }
    return order;
  }

  bool add_dates() {
    const DateOrder order = settle_date_order();
    std::vector<double> keys, years;
    Texts year_texts, month_texts;
    int64_t with_month = 0;
    for (const Words& words : words_) {
      const std::vector<DateInText> found = dates_in(words, order);
      const Date date = found.empty() ? Date() : found.front().date;
      with_month += date.month > 0 ? 1 : 0;
      keys.push_back(found.empty() ? NAN : static_cast<double>(date.key()));
      years.push_back(date.year > 0 ? static_cast<double>(date.year) : NAN);
      year_texts.push_back(date.year > 0 ? std::to_string(date.year) : "");
      month_texts.push_back(date.month > 0 ? month_name(date.month) : "");
    }
    if (!is_usual(with_month)) return false;
    add_ordered(Kind::kDate, keys);
    table_.views.push_back(text_view(Kind::kMonth, month_texts));
    if (add_ordered(Kind::kNumber, years))
      table_.views.push_back(text_view(Kind::kYear, year_texts));
    return true;
  }

  Table& table_;
  int column_;
  Texts cells_;
  std::vector<Words> words_;
  int64_t filled_ = 0;
};

bool holds_totals(const Texts& row) {
  return std::ranges::any_of(row, [](const std::string& cell) {
    const Words words = words_of(cell);
    return words.size() <= 2 && std::ranges::contains(words, "total", &Word::key);
  });
}

}  // namespace

Table::Table(const Grid& grid) : size(static_cast<int32_t>(grid.rows.size())) {
  rows.resize(size > 2 && holds_totals(grid.rows.back()) ? size - 1 : size);
  std::ranges::iota(rows, 0);
  for (const std::string& kind : grid.skipped) doubts.push_back(kind + " (skipped)");

  Hasher hasher;
  std::unordered_map<std::string, int32_t> places;
  views.resize(grid.names.size());
  std::vector<Texts> cells(grid.names.size());
  for (const Texts& row : grid.rows) {
    for (size_t place = 0; place < cells.size(); ++place) {
      hasher.add(cells[place].emplace_back(row[place]));
    }
  }
  const bool decimal_commas = std::ranges::any_of(cells, has_decimal_commas);
  for (int place = 0; place < std::ssize(grid.names); ++place) {
    Column& column = columns.emplace_back(grid.names[place], words_of(grid.names[place]));
    hasher.add(column.name).add(std::to_string(size));
    ColumnReader reader(*this, place, std::move(cells[place]), decimal_commas);
    for (const Words& words : reader.words()) {
      std::vector<int32_t>& cell = column.cells.emplace_back();
      for (const Word& word : words) {
        const auto [entry, is_new] = places.try_emplace(word.key, keys.size());
        if (is_new) keys.push_back(word.key);
        cell.push_back(entry->second);
      }
    }
    reader.add_views();
  }
  if (has_second_header(*this)) doubts.emplace_back("what may be a second header (read as data)");
  std::ranges::sort(doubts);
  doubts.erase(std::ranges::unique(doubts).begin(), doubts.end());
  hash = hasher.hex();
}

std::string name_of(const View& view, const Table& table) {
  constexpr std::array kEndings{"",      ".year",   ".month",  ".head",
                                ".tail", ".number", ".second", ".date"};
  return literal(table.columns[view.column].name) + kEndings.at(static_cast<size_t>(view.kind));
}

}  // namespace quadriga::tables
