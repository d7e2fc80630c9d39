#include "quadriga/nn/model.h"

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

std::vector<TensorName> Model::tensors() const {
  std::vector<TensorName> all;
  for (const Parameter* parameter : parameters()) {
    all.append_range(parameter->parts());
  }
  return all;
}

}  // namespace quadriga
