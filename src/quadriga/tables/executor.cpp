#include "quadriga/tables/executor.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace quadriga::tables {
namespace {

using enum Function;

constexpr double kYearInKey = 10'000;

template <class Test>
Rows rows_where(const Rows& rows, const Test& test) {
  Rows kept;
  std::ranges::copy_if(rows, std::back_inserter(kept), test);
  return kept;
}

// A row of totals is not among all rows, but can be named from there.
Rows among(const Rows& named, const Rows& rows, const Table& table) {
  if (rows == table.rows) return named;
  Rows both;
  std::ranges::set_intersection(named, rows, std::back_inserter(both));
  return both;
}

Rows compared(const Call& call, const Rows& rows, const Question& question) {
  const View& view = question.view_of(call.arguments[0]);
  const Entity& bound = question.entities[call.arguments[1]];
  const bool is_row = bound.type == Type::kCells;
  return rows_where(rows, [&](int32_t row) {
    double value = view.numbers[row];
    double low = is_row ? view.numbers[bound.rows.front()] : bound.low;
    double high = is_row ? low : bound.high;
    // Where either date lacks its year, months and days decide.
    if (view.kind == View::Kind::kDate && (value < kYearInKey || low < kYearInKey)) {
      for (double* key : {&value, &low, &high}) *key = std::fmod(*key, kYearInKey);
      if (value == 0 || low == 0) return false;
    }
    switch (call.function) {
      case kGreater:
        return value > high;
      case kLess:
        return value < low;
      case kAtLeast:
        return value >= low;
      case kAtMost:
        return value <= high;
      default:
        return value >= low && value <= high;
    }
  });
}

std::vector<double> numbers_in(const View& view, const Rows& rows) {
  std::vector<double> numbers;
  for (const int32_t row : rows) {
    if (!std::isnan(view.numbers[row])) numbers.push_back(view.numbers[row]);
  }
  return numbers;
}

// How many of the rows have each of the view's values.
std::vector<int32_t> tally(const View& view, const Rows& rows) {
  std::vector<int32_t> counts(view.texts.size());
  for (const int32_t row : rows) {
    if (view.values[row] != View::kBlank) ++counts[view.values[row]];
  }
  return counts;
}

Rows moved(const Call& call, const Rows& rows, const Question& question) {
  const auto is_own = [&](int32_t row) { return std::ranges::binary_search(rows, row); };
  const View* view = call.function == kSame ? &question.view_of(call.arguments[0]) : nullptr;
  const std::vector<int32_t> counts = view != nullptr ? tally(*view, rows) : Rows();
  return rows_where(question.table->rows, [&](int32_t row) {
    if (view != nullptr) {
      return view->values[row] != View::kBlank && counts[view->values[row]] > 0 && !is_own(row);
    }
    switch (call.function) {
      case kNext:
        return is_own(row - 1) && !is_own(row);
      case kPrevious:
        return is_own(row + 1) && !is_own(row);
      case kBelow:
        return row > rows.back();
      default:
        return row < rows.front();
    }
  });
}

Rows picked(const Call& call, const Rows& rows, const Question& question) {
  if (call.function == kFirst) return {rows.front()};
  if (call.function == kLast) return {rows.back()};
  const View& view = question.view_of(call.arguments[0]);
  const std::vector<double> numbers = numbers_in(view, rows);
  if (numbers.empty()) return {};
  const double best =
      call.function == kArgmax ? std::ranges::max(numbers) : std::ranges::min(numbers);
  return rows_where(rows, [&](int32_t row) { return view.numbers[row] == best; });
}

Answer from_texts(Function function, const View& view, const Rows& rows) {
  std::vector<int32_t> counts = tally(view, rows);
  int32_t most = 0;
  int32_t fewest = INT32_MAX;
  for (const int32_t count : counts) {
    most = std::max(most, count);
    if (count > 0) fewest = std::min(fewest, count);
  }
  Answer answer{.view = &view};
  for (const int32_t row : rows) {
    const int32_t value = view.values[row];
    if (value == View::kBlank) continue;
    const int32_t count = std::exchange(counts[value], 0);
    if (count == 0 || (function == kMode && count < most) ||
        (function == kRarest && count > fewest))
      continue;
    answer.values.push_back(value);
  }
  if (function == kCountDistinct) return {answer.values.size()};
  return answer;
}

Answer from_numbers(const Call& call, const Rows& rows, const Question& question) {
  const std::vector<double> numbers = numbers_in(question.view_of(call.arguments[0]), rows);
  if (numbers.empty()) return {};
  const double sum = std::accumulate(numbers.begin(), numbers.end(), 0.0);
  const auto [least, most] = std::ranges::minmax(numbers);
  switch (call.function) {
    case kNumber:
      return least == most ? Answer{least} : Answer();
    case kSum:
      return {sum};
    case kAverage:
      return {sum / static_cast<double>(numbers.size())};
    case kDifference:
      return {most - least};
    default:
      break;
  }
  const Answer other = from_numbers({kSum, {call.arguments[1]}}, rows, question);
  if (!other.number) return {};
  return {call.function == kAdd ? sum + *other.number : std::abs(sum - *other.number)};
}

}  // namespace

std::vector<std::string> Answer::texts() const {
  if (number) return {number_text(*number)};
  std::vector<std::string> all;
  all.reserve(values.size());
  for (const int32_t value : values) all.push_back(view->texts[value]);
  return all;
}

bool Answer::is(const Target& target) const {
  if (number) return target.accepts(*number);
  std::vector<Denotation> items;
  for (const int32_t value : values) {
    if (!target.has(view->denotations[value])) return false;
    items.push_back(view->denotations[value]);
  }
  return target.accepts(items);
}

Rows rows_after(const Call& call, const Rows& rows, const Question& question) {
  if (rows.empty()) return {};
  if (call.role() == Role::kMoves) return moved(call, rows, question);
  if (call.role() == Role::kPicks) return picked(call, rows, question);
  const Rows& named = question.entities[call.arguments[0]].rows;
  Rows result;
  switch (call.function) {
    case kFilter:
      return among(named, rows, *question.table);
    case kExclude:
      std::ranges::set_difference(rows, named, std::back_inserter(result));
      return result;
    case kEither:
      std::ranges::set_union(named, question.entities[call.arguments[1]].rows,
                             std::back_inserter(result));
      return among(result, rows, *question.table);
    case kBlank:
    case kFilled:
      return rows_where(rows, [&, &view = question.view_of(call.arguments[0])](int32_t row) {
        return (view.values[row] == View::kBlank) == (call.function == kBlank);
      });
    default:
      return compared(call, rows, question);
  }
}

Answer answer_after(const Call& call, const Rows& rows, const Question& question) {
  if (call.function == kCount) return {rows.size()};
  if (call.function == kCountDifference) {
    const auto count = [&](int place) {
      return std::ssize(
          among(question.entities[call.arguments[place]].rows, rows, *question.table));
    };
    return {std::abs(count(0) - count(1))};
  }
  const View& view = question.view_of(call.arguments[0]);
  return view.is_text() ? from_texts(call.function, view, rows)
                        : from_numbers(call, rows, question);
}

Answer execute(const Program& program, const Question& question) {
  const std::vector<Call> calls = calls_of(program, question.types());
  if (calls.empty()) throw std::invalid_argument("the program is not well typed");
  Rows rows = question.table->rows;
  for (const Call& call : std::span(calls).first(calls.size() - 1))
    rows = rows_after(call, rows, question);
  return answer_after(calls.back(), rows, question);
}

}  // namespace quadriga::tables
