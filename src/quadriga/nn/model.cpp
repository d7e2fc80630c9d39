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

int64_t Model::elements(Parameter::Role role) const {
  int64_t total = 0;
  for (const Parameter* parameter : parameters()) {
    if (parameter->role() == role) total += parameter->elements();
  }
  return total;
}

Cost Model::cost(const PieceShape& shape) const {
  Cost total;
  for (const auto& block : blocks) {
    const Cost cost = block->cost(shape);
    total.kept_elements += cost.kept_elements;
    total.multiply_adds += cost.multiply_adds;
    total.cached_elements += cost.cached_elements;
  }
  if (encoder_blocks > 0 && has_decoder) {  // a token goes through one of the two
    total.kept_elements /= 2;
    total.multiply_adds /= 2;
  }
  return total;
}

void Model::allocate(c10::Device device, c10::ScalarType base_type) const {
  for (Parameter* parameter : parameters()) {
    const std::vector<int64_t>& shape = parameter->shape();
    const bool narrow =
        parameter->role() == Parameter::Role::kBase && shape.size() == 2 && shape[0] > 1;
    parameter->set_value(
        at::empty(shape, at::device(device).dtype(narrow ? base_type : at::kFloat)));
  }
}

NamedTensors Model::tensors() const {
  NamedTensors all;
  for (const Parameter* parameter : parameters()) {
    std::ranges::move(parameter->split(parameter->value()), std::back_inserter(all));
  }
  return all;
}

NamedTensors Model::stored_tensors() const {
  NamedTensors all;
  for (const Parameter* parameter : parameters()) {
    if (parameter->role() == Parameter::Role::kBase) continue;
    std::ranges::move(parameter->split(parameter->value()), std::back_inserter(all));
  }
  return all;
}

}  // namespace quadriga
