#include "quadriga/nn/box_embeddings.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>

namespace quadriga {

BoxEmbeddings::BoxEmbeddings(Block& owner, const StackSpec& spec)
    : adds_(spec.page->edge_width == spec.width) {
  for (const std::string& name : table_names(spec)) {
    const int64_t width = tables_.size() < 2 ? spec.page->edge_width : spec.page->size_width;
    tables_.push_back(
        &owner.declare({{name, {spec.page->coordinates, width}}}, Parameter::Decay::kYes));
    owner.note_unread_in_backward(*tables_.back());
  }
}

at::Tensor BoxEmbeddings::operator()(const at::Tensor& boxes) const {
  std::vector<at::Tensor> parts;
  parts.reserve(6);
  for (const int64_t edge : {0, 1, 2, 3})
    parts.push_back(embedding(boxes[edge], *tables_[edge % 2]));
  parts.push_back(embedding(boxes[3] - boxes[1], *tables_[2]));
  parts.push_back(embedding(boxes[2] - boxes[0], *tables_[3]));
  if (!adds_) return at::cat(parts, 1);
  return *std::ranges::fold_left_first(parts, std::plus());
}

std::vector<std::string> BoxEmbeddings::table_names(const StackSpec& spec) {
  std::vector<std::string> names;
  for (const char* measure : {".x", ".y", ".h", ".w"}) {
    names.push_back(spec.names.embeddings + measure + "_position_embeddings.weight");
  }
  return names;
}

}  // namespace quadriga
