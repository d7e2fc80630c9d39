#include "quadriga/data/batch_form.h"

#include <ATen/ops/equal.h>
#include <ATen/ops/full.h>

#include <algorithm>

namespace quadriga {
namespace {

using List = Value::List;
using Map = Value::Map;

bool has_rows(const Value& part, size_t count) {
  if (part.is<List>()) return part.as<List>().size() == count;
  if (!part.is<at::Tensor>()) return false;
  const auto& tensor = part.as<at::Tensor>();
  return tensor.dim() > 0 && tensor.size(0) == static_cast<int64_t>(count);
}

// Whether both are lists of one length, or maps with the same keys.
bool branch_alike(const Value& one, const Value& other) {
  if (one.is<List>()) return other.is<List>() && has_rows(other, one.as<List>().size());
  if (!one.is<Map>() || !other.is<Map>()) return false;
  return std::ranges::equal(one.as<Map>(), other.as<Map>(), {}, &Map::value_type::first,
                            &Map::value_type::first);
}

// A list or map like `model`. `make` is told how to get each part out of any such Value.
template <class Make>
Value branch(const Value& model, const Make& make) {
  if (model.is<List>()) {
    List items;
    const size_t count = model.as<List>().size();
    for (size_t i = 0; i < count; ++i) {
      items.push_back(
          make([&](const Value& whole) -> const Value& { return whole.as<List>()[i]; }));
    }
    return items;
  }
  Map items;
  for (const auto& entry : model.as<Map>()) {
    items[entry.first] =
        make([&](const Value& whole) -> const Value& { return whole.at(entry.first); });
  }
  return items;
}

Value marks_of(const Value& one, size_t count, const Value& other, size_t other_count) {
  if (has_rows(one, count) && has_rows(other, other_count)) {
    return one.is<List>() ? Value(std::string("list")) : Value(at::Tensor());
  }
  if (!branch_alike(one, other)) return {};
  return branch(
      one, [&](const auto& part) { return marks_of(part(one), count, part(other), other_count); });
}

bool is_by_example(const Value& marks) { return marks.is<std::string>() || marks.is<at::Tensor>(); }

// A part that lacks its rows is taken whole: a model may squeeze a batch of one, or leave a None.
Value row_of(const Value& marks, const Value& batch, size_t count, size_t row) {
  if (is_by_example(marks) && has_rows(batch, count)) {
    if (batch.is<List>()) return batch.as<List>()[row];
    return batch.as<at::Tensor>().select(0, static_cast<int64_t>(row));
  }
  if (!branch_alike(marks, batch)) return batch;
  return branch(marks,
                [&](const auto& part) { return row_of(part(marks), part(batch), count, row); });
}

using Column = std::vector<const Value*>;

bool can_stack(const Column& rows) {
  return std::ranges::all_of(rows, [&](const Value* row) {
    if (!row->is<at::Tensor>()) return false;
    const auto& first = rows.front()->as<at::Tensor>();
    const auto& tensor = row->as<at::Tensor>();
    return tensor.dim() == first.dim() && tensor.scalar_type() == first.scalar_type();
  });
}

at::Tensor stack(const Column& rows) {
  const auto& first = rows.front()->as<at::Tensor>();
  std::vector<int64_t> shape = first.sizes().vec();
  for (const Value* row : rows) {
    std::ranges::transform(shape, row->as<at::Tensor>().sizes(), shape.begin(), std::ranges::max);
  }
  shape.insert(shape.begin(), std::ssize(rows));
  const bool is_signed = c10::isSignedType(first.scalar_type());
  at::Tensor all = at::full(shape, is_signed ? BatchForm::kFiller : 0, first.options());
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    const auto& row = rows[i]->as<at::Tensor>();
    at::Tensor place = all.select(0, i);
    for (int64_t dim = 0; dim < row.dim(); ++dim) place = place.narrow(dim, 0, row.size(dim));
    place.copy_(row);
  }
  return all;
}

Value joined(const Value& marks, const Column& rows) {
  const auto all = [&](const auto& holds, const Value& model) {
    return std::ranges::all_of(rows, [&](const Value* row) { return holds(model, *row); });
  };
  if (marks.is<at::Tensor>() && can_stack(rows)) return stack(rows);
  if (all(branch_alike, marks)) {
    return branch(marks, [&](const auto& part) {
      Column parts;
      for (const Value* row : rows) parts.push_back(&part(*row));
      return joined(part(marks), parts);
    });
  }
  if (!is_by_example(marks) && all(are_alike, *rows.front())) return *rows.front();
  List each;
  for (const Value* row : rows) each.push_back(*row);
  return each;
}

}  // namespace

BatchForm::BatchForm(const Value& batch, size_t examples, const Value& other, size_t other_examples)
    : marks_(marks_of(batch, examples, other, other_examples)) {}

List BatchForm::split(const Value& batch, size_t examples) const {
  List rows;
  for (size_t row = 0; row < examples; ++row) rows.push_back(row_of(marks_, batch, examples, row));
  return rows;
}

Value BatchForm::join(const List& rows) const {
  Column column;
  for (const Value& row : rows) column.push_back(&row);
  return rows.empty() ? Value() : joined(marks_, column);
}

bool are_alike(const Value& one, const Value& other) {
  if (one.variant().index() != other.variant().index()) return false;
  return std::visit(
      [&]<class T>(const T& content) {
        const T& twin = other.as<T>();
        if constexpr (std::same_as<T, Value::Opaque>) {
          return true;
        } else if constexpr (std::same_as<T, at::Tensor>) {
          if (content.is_same(twin)) return true;
          return content.scalar_type() == twin.scalar_type() && at::equal(content, twin);
        } else if constexpr (std::same_as<T, List>) {
          return std::ranges::equal(content, twin, are_alike);
        } else if constexpr (std::same_as<T, Map>) {
          return branch_alike(one, other) &&
                 std::ranges::equal(content, twin, are_alike, &Map::value_type::second,
                                    &Map::value_type::second);
        } else if constexpr (std::same_as<T, double>) {
          return content == twin || (std::isnan(content) && std::isnan(twin));
        } else {
          return content == twin;
        }
      },
      one.variant());
}

}  // namespace quadriga
