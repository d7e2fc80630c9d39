#include "quadriga/nn/embeddings.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>

namespace quadriga {
namespace {

using Kind = PositionSpec::Kind;

}  // namespace

// Each direction that a query can look in has its own buckets: half for the nearest distances, and
// half on a logarithmic scale. The scale is in fp32, since its rounding decides where the trained
// buckets end.
at::Tensor buckets_by_distance(int64_t buckets, int64_t farthest, bool causal) {
  const at::Tensor distance = at::arange(-farthest, farthest + 1, at::kLong);
  const int64_t each_way = causal ? buckets : buckets / 2;
  const int64_t exact = each_way / 2;
  const at::Tensor apart = causal ? distance.neg().clamp_min(0) : distance.abs();
  const at::Tensor share = (apart.clamp_min(1).to(at::kFloat) / exact).log() /
                           std::log(static_cast<double>(farthest) / static_cast<double>(exact));
  const at::Tensor far = (share * (each_way - exact)).to(at::kLong) + exact;
  const at::Tensor bucket = at::where(apart < exact, apart, far.clamp_max(each_way - 1));
  return causal ? bucket : bucket + (distance > 0) * each_way;
}

Embeddings::Embeddings(const StackSpec& spec, std::shared_ptr<Parameter> words,
                       int64_t padding_word)
    : spec_(spec),
      words_(hold(std::move(words))),
      padding_word_(padding_word),
      dropout_(spec.names.embeddings + ".dropout", spec.dropout.embeddings) {
  note_unread_in_backward(words_);
  const PositionSpec& positions = spec.positions;
  if (positions.kind == Kind::kDistances) {
    // Its name holds "bias", so the Trainer does not decay it.
    positions_ = &declare({{positions.name + ".weight", {positions.buckets, spec.attention.heads}}},
                          Parameter::Decay::kNo);
    constant_ =
        Constant(buckets_by_distance(positions.buckets, positions.farthest, spec.attention.causal));
  } else {
    positions_ = table(positions.name, positions.first + positions.longest);
    constant_ = Constant(at::tensor(positions.frequencies));
  }
  types_ = table(spec.names.token_types, spec.token_types);
  if (spec.page) boxes_.emplace(*this, spec);
  if (!spec.names.embeddings_norm.empty()) {
    norm_.emplace(*this, spec.names.embeddings_norm, spec.width, spec.norm);
  }
}

void Embeddings::forward(Value& state) const {
  const at::Tensor& ids = state.tensor("ids");
  at::Tensor x = embedding(ids, words_, padding_word_);
  if (spec_.word_scale != 1) x = x * spec_.word_scale;
  if (types_ != nullptr) {
    x = x + embedding(state.contains("type_ids") ? state.tensor("type_ids") : at::zeros_like(ids),
                      *types_);
  }
  if (boxes_) x = x + (*boxes_)(state.tensor("boxes"));
  const Value& sequences = state.at("sequences");
  const at::Tensor positions = sequences.tensor("positions") + spec_.positions.first;
  switch (spec_.positions.kind) {
    case Kind::kTable:
      x = x + embedding(positions, *positions_);
      break;
    case Kind::kSinusoids:
      x = x + waves(positions);
      break;
    case Kind::kRotary:
      state["waves"] = waves(positions);
      break;
    case Kind::kDistances:
      state["distance_bias"] = distance_bias(ids, sequences.at("longest").as<int64_t>());
  }
  state["hidden"] = dropout(norm_ ? (*norm_)(x) : x, dropout_.in(state));
}

Cost Embeddings::cost(const PieceShape& shape) const { return {2 * shape.tokens * spec_.width}; }

Parameter* Embeddings::table(const std::string& name, int64_t rows) {
  if (name.empty()) return nullptr;
  return &declare({{name + ".weight", {rows, spec_.width}}}, Parameter::Decay::kYes);
}

at::Tensor Embeddings::waves(const at::Tensor& positions) const {
  const at::Tensor angles = positions.to(at::kFloat).unsqueeze(1) * constant_.beside(positions);
  return at::cat({angles.sin(), angles.cos()}, 1) * spec_.positions.amplitude;
}

at::Tensor Embeddings::distance_bias(const at::Tensor& ids, int64_t longest) const {
  const int64_t farthest = spec_.positions.farthest;
  const at::Tensor distances = at::arange(1 - longest, longest, ids.options());
  const at::Tensor buckets =
      constant_.beside(ids).index_select(0, distances.clamp(-farthest, farthest) + farthest);
  return embedding(buckets, *positions_).t().contiguous();
}

}  // namespace quadriga
