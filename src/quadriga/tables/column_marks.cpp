#include "quadriga/tables/column_marks.h"

#include <algorithm>
#include <cmath>

namespace quadriga::tables {
namespace {

constexpr size_t kWordyCell = 5;

const View* ordered_view(const Table& table, int column) {
  const auto found = std::ranges::find_if(
      table.views, [&](const View& view) { return view.column == column && !view.is_text(); });
  return found != table.views.end() ? &*found : nullptr;
}

void mark_order(const View& view, const Table& table, Flags<Mark>& marks) {
  std::vector<double> numbers;
  for (const int32_t row : table.rows) {
    if (!std::isnan(view.numbers[row])) numbers.push_back(view.numbers[row]);
  }
  const bool is_dated = view.kind == View::Kind::kDate;
  marks.set(is_dated ? Mark::kDated : Mark::kNumeric);
  marks.set(Mark::kYears,
            std::ranges::all_of(numbers, [](double x) { return x > 1500 && x < 2100; }));
  marks.set(Mark::kRising, std::ranges::is_sorted(numbers));
  marks.set(Mark::kFalling, std::ranges::is_sorted(numbers, std::greater()));
}

}  // namespace

Flags<Mark> marks_of(const View& view, const Table& table) {
  Flags<Mark> marks;
  const View* ordered = view.is_text() ? ordered_view(table, view.column) : &view;
  if (ordered != nullptr) mark_order(*ordered, table, marks);
  int first_of_text = 0;
  while (ordered_view(table, first_of_text) != nullptr) ++first_of_text;
  marks.set(Mark::kFirstOfText, view.column == first_of_text);
  marks.set(Mark::kLeftmost, view.column == 0);
  marks.set(Mark::kRightmost, view.column + 1 == std::ssize(table.columns));

  const View& text = view.is_text() ? view : table.views[view.column];
  const int64_t filled = table.size - std::ranges::count(text.values, View::kBlank);
  marks.set(Mark::kDistinct, 10 * std::ssize(text.texts) >= 9 * filled);
  marks.set(Mark::kRepetitive, 3 * std::ssize(text.texts) <= filled);
  marks.set(Mark::kSparse, 4 * filled < 3 * int64_t{table.size});
  size_t words = 0;
  for (const auto& cell : table.columns[view.column].cells) words += cell.size();
  marks.set(Mark::kWordy, words >= kWordyCell * std::max<int64_t>(filled, 1));
  return marks;
}

}  // namespace quadriga::tables
