#include "quadriga/tasks/table_qa/lstm.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>

namespace quadriga::table_qa {

Value forest_of(std::span<const int64_t> parents) {
  std::vector<std::vector<int64_t>> levels;
  std::vector<int64_t> places;  // of each row in its level
  for (int64_t row = 0; row < std::ssize(parents); ++row) {
    size_t depth = 0;
    for (int64_t at = parents[row]; at >= 0; at = parents[at]) ++depth;
    levels.resize(std::max(levels.size(), depth + 1));
    places.push_back(std::ssize(levels[depth]));
    levels[depth].push_back(row);
  }
  std::vector<int64_t> order, sources, back(parents.size());
  Value::List sizes;
  for (const std::vector<int64_t>& level : levels) {
    sizes.emplace_back(std::ssize(level));
    for (const int64_t row : level) {
      back[row] = std::ssize(order);
      order.push_back(row);
      sources.push_back(parents[row] < 0 ? 0 : places[parents[row]]);
    }
  }
  return Value::Map{{"order", at::tensor(order)},
                    {"back", at::tensor(back)},
                    {"parents", at::tensor(sources)},
                    {"sizes", sizes}};
}

Value level_of(std::span<const int64_t> parents) {
  Value level = forest_of(std::vector<int64_t>(parents.size(), -1));
  level["parents"] = at::tensor(std::vector(parents.begin(), parents.end()));
  return level;
}

Lstm::Lstm(Block& owner, const std::string& name, int64_t in, int64_t width)
    : input_(owner, name + ".input", in, 4 * width),
      recurrent_(owner, {{name + ".recurrent", 4 * width}}, width, {false, false}) {}

at::Tensor Lstm::operator()(const at::Tensor& x, const Value& forest, Value& memory) const {
  std::vector<int64_t> sizes;
  for (const Value& size : forest.at("sizes").as<Value::List>())
    sizes.push_back(size.as<int64_t>());
  const at::Tensor inputs = input_(x.index_select(0, forest.tensor("order")), {}).to(at::kFloat);
  const std::vector<at::Tensor> parents = forest.tensor("parents").split_with_sizes(sizes);
  std::vector<at::Tensor> outputs;
  for (at::Tensor sums : inputs.split_with_sizes(sizes)) {
    const auto of_parents = [&](const std::string& part) {
      return memory.tensor(part).index_select(0, parents[outputs.size()]);
    };
    const bool follows = memory.contains("hidden");
    if (follows) sums = sums + recurrent_(of_parents("hidden"), {}).to(at::kFloat);
    const std::vector<at::Tensor> gates = sums.chunk(4, 1);  // in, forget, new, out
    at::Tensor cell = gates[0].sigmoid() * gates[2].tanh();
    if (follows) cell = cell + (gates[1] + 1).sigmoid() * of_parents("cell");
    outputs.push_back(gates[3].sigmoid() * cell.tanh());
    memory = Value::Map{{"hidden", outputs.back()}, {"cell", cell}};
  }
  return at::cat(outputs).index_select(0, forest.tensor("back"));
}

}  // namespace quadriga::table_qa
