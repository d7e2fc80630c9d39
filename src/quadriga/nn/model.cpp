#include "quadriga/nn/model.h"

#include <ATen/ops/empty.h>

#include <set>

namespace quadriga {

std::vector<Parameter*> Model::parameters() const {
  std::vector<Parameter*> all;
  std::set<const Parameter*> seen;
  for (const auto& block : blocks) {
    for (const auto& parameter : block->parameters()) {
      if (seen.insert(parameter.get()).second) all.push_back(parameter.get());
    }
  }
  return all;
}

int64_t Model::elements() const {
  int64_t total = 0;
  for (const Parameter* parameter : parameters()) total += parameter->elements();
  return total;
}

Cost Model::cost(const PieceShape& shape) const {
  Cost total;
  for (const auto& block : blocks) {
    const Cost cost = block->cost(shape);
    total.kept_elements += cost.kept_elements;
    total.multiply_adds += cost.multiply_adds;
  }
  return total;
}

void Model::allocate(c10::Device device) const {
  for (Parameter* parameter : parameters()) {
    parameter->set_value(at::empty(parameter->shape(), at::device(device).dtype(at::kFloat)));
  }
}

NamedTensors Model::tensors() const {
  NamedTensors all;
  for (const Parameter* parameter : parameters()) {
    std::ranges::move(parameter->split(parameter->value()), std::back_inserter(all));
  }
  return all;
}

}  // namespace quadriga
