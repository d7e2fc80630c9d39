#include "quadriga/nn/page_embeddings.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/zeros_like.h>

#include "quadriga/nn/embeddings.h"

namespace quadriga {

PageEmbeddings::PageEmbeddings(const StackSpec& spec, std::shared_ptr<Parameter> words,
                               int64_t padding_word)
    : width_(spec.width),
      padding_word_(padding_word),
      words_(hold(std::move(words))),
      positions_(declare({{spec.positions.name + ".weight", {spec.positions.longest, width_}}},
                         Parameter::Decay::kYes)),
      types_(declare({{spec.names.token_types + ".weight", {spec.token_types, width_}}},
                     Parameter::Decay::kYes)),
      boxes_(*this, spec),
      projection_(*this, spec.page->vision->projection, spec.page->vision->backbone.width, width_),
      text_norm_(*this, spec.names.embeddings_norm, width_, spec.norm),
      image_norm_(*this, spec.page->vision->norm, width_, spec.norm),
      dropout_(spec.names.embeddings + ".dropout", spec.dropout.embeddings) {
  note_unread_in_backward(words_);
  const VisionSpec& vision = *spec.page->vision;
  if (!vision.segment.empty()) {
    segment_ = &declare({{vision.segment, {width_}}}, Parameter::Decay::kYes);
  }
  along_text_ = distances(vision.along_text, spec.attention.heads);
  across_page_ = distances(vision.across_page, spec.attention.heads);
  down_page_ = distances(vision.down_page, spec.attention.heads);
}

// transformers does not train these tables.
std::optional<PageEmbeddings::Distances> PageEmbeddings::distances(const DistanceTable& spec,
                                                                   int64_t heads) {
  if (spec.name.empty()) return std::nullopt;
  Parameter& table =
      declare({{spec.name + ".weight", {heads, spec.buckets}}}, Parameter::Decay::kNo);
  table.set_role(Parameter::Role::kFrozen);
  return Distances{&table, spec.farthest,
                   Constant(buckets_by_distance(spec.buckets, spec.farthest, /*causal=*/false))};
}

void PageEmbeddings::forward(Value& state) const {
  const Value& rows = state.at("rows");
  const at::Tensor& ids = state.tensor("ids");
  const at::Tensor places =
      embedding(rows.tensor("positions"), positions_) + boxes_(state.tensor("boxes"));
  const at::Tensor text = embedding(ids, words_, padding_word_) +
                          embedding(at::zeros_like(ids), types_) +
                          places.index_select(0, rows.tensor("text"));

  Value of_image = Value::Map();  // for an adapter's dropout
  if (state.contains("keys")) {
    of_image["keys"]["tokens"] =
        state.at("keys").tensor("tokens").index_select(0, rows.tensor("image"));
  }
  at::Tensor image =
      projection_(state.tensor("cells").index_select(0, rows.tensor("cells")), of_image) +
      places.index_select(0, rows.tensor("image"));
  if (segment_ != nullptr) image = image + segment_->value();

  const at::Tensor both = at::cat({text_norm_(text), image_norm_(image)});
  state["hidden"] = dropout(both.index_select(0, rows.tensor("order")), dropout_.in(state));
  if (along_text_ || across_page_) state["pair_bias"] = pair_bias(state);
  state["cells"] = Value();
}

// [heads, rows, longest]
at::Tensor PageEmbeddings::pair_bias(const Value& state) const {
  const Packing packing = Packing::from(state.at("sequences"));
  const at::Tensor sequence_of_row = packing.slots.div(packing.longest, "trunc");
  at::Tensor sum;
  const auto add = [&](const std::optional<Distances>& kind, const at::Tensor& places) {
    if (!kind) return;
    const at::Tensor distance =
        packing.to_grid(places).index_select(0, sequence_of_row) - places.unsqueeze(1);
    const at::Tensor by_distance =
        kind->table->value().to(at::kFloat).index_select(1, kind->buckets.beside(places));
    const at::Tensor bias = by_distance.index_select(
        1, distance.clamp_(-kind->farthest, kind->farthest).add_(kind->farthest).flatten());
    sum = sum.defined() ? sum.add_(bias) : bias;
  };
  add(along_text_, state.at("rows").tensor("positions"));
  add(across_page_, state.tensor("boxes")[0]);
  add(down_page_, state.tensor("boxes")[3]);
  return sum.unflatten(1, {-1, packing.longest});
}

Cost PageEmbeddings::cost(const PieceShape& shape) const { return {2 * shape.tokens * width_}; }

}  // namespace quadriga
