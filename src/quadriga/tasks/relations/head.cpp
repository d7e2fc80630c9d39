#include "quadriga/tasks/relations/head.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/cross_entropy_loss.h>

#include "quadriga/kernels/linear.h"
#include "quadriga/tasks/relations/geometry.h"

namespace quadriga::relations {
namespace {

constexpr int64_t kClasses = 2;
constexpr int64_t kGeometryWidth = 1024;
// For costs, which go by tokens.
constexpr int64_t kTokensOfEntity = 4;
constexpr int64_t kPairsForToken = 2;

int64_t reduced(int64_t width) { return (width + 1) / 2; }

// The next kernel adds the bias.
at::Tensor rectified(const Linear& layer, const at::Tensor& x, const Value& state,
                     const Dropout& use = {}) {
  return activate(layer.without_bias(x, state), {Activation::kRelu, false, layer.bias(), use});
}

}  // namespace

Head::Reader::Reader(Block& owner, const std::string& name, int64_t width, double dropout)
    : first_(owner, name + ".first", 2 * width, width),
      second_(owner, name + ".second", width, reduced(width)),
      first_dropout_(name + ".first.dropout", dropout),
      second_dropout_(name + ".second.dropout", dropout) {}

at::Tensor Head::Reader::operator()(const at::Tensor& entities, const Value& state) const {
  return rectified(second_, rectified(first_, entities, state, first_dropout_.in(state)), state,
                   second_dropout_.in(state));
}

Head::Head(const Architecture& encoder, int64_t labels, bool geometry, double label_smoothing)
    : width_(encoder.last().width),
      label_smoothing_(label_smoothing),
      initial_deviation_(encoder.initial_deviation),
      labels_(declare({{kHeadName + ".labels.weight", {labels, width_}}}, Parameter::Decay::kYes)),
      as_head_(*this, kHeadName + ".head", width_, encoder.tagger_dropout),
      as_tail_(*this, kHeadName + ".tail", width_, encoder.tagger_dropout),
      bilinear_(
          declare({{kHeadName + ".bilinear.weight", {kClasses * reduced(width_), reduced(width_)}}},
                  Parameter::Decay::kYes)),
      head_scores_(*this, kHeadName + ".head_scores", reduced(width_), kClasses),
      tail_scores_(*this, {{kHeadName + ".tail_scores", kClasses}}, reduced(width_),
                   {.biased = false}) {
  if (!geometry) return;
  geometry_in_.emplace(*this, kHeadName + ".geometry.first", kPairFeatures, kGeometryWidth);
  geometry_out_.emplace(*this, kHeadName + ".geometry.second", kGeometryWidth, kClasses);
}

void Head::forward(Value& state) const {
  Value result = Value::Map{{"loss", Value::Map()}};
  if (state.contains("pairs")) {
    const Value& pairs = state.at("pairs");
    const at::Tensor scores = logits(state);
    result["logits"] = scores.detach();
    if (pairs.contains("scored")) {
      constexpr int64_t kNoIgnoredClass = -1;
      result["loss"][kPairTerm] = at::cross_entropy_loss(
          scores.index_select(0, pairs.tensor("scored")), pairs.tensor("linked"), {},
          at::Reduction::Sum, kNoIgnoredClass, label_smoothing_);
    }
  }
  state = std::move(result);
}

// One product scores every entity of the piece against every other, which is less work and memory
// than a row of vectors for each pair.
at::Tensor Head::logits(const Value& state) const {
  const Value& pairs = state.at("pairs");
  const at::Tensor& head_of = pairs.tensor("heads");
  const at::Tensor& tail_of = pairs.tensor("tails");
  const at::Tensor entities =
      at::cat({state.tensor("hidden"), embedding(pairs.tensor("labels"), labels_)}, 1);
  const int64_t count = entities.size(0);
  const at::Tensor heads = as_head_(entities, state);
  const at::Tensor tails = as_tail_(entities, state);

  const at::Tensor by_class = linear(tails, bilinear_).to(at::kFloat).view({count * kClasses, -1});
  const at::Tensor all = heads.to(at::kFloat).mm(by_class.t()).view({-1, kClasses});
  at::Tensor scores = all.index_select(0, head_of * count + tail_of) +
                      head_scores_(heads, state).to(at::kFloat).index_select(0, head_of) +
                      tail_scores_(tails, state).to(at::kFloat).index_select(0, tail_of);
  if (!geometry_in_ || !geometry_out_) return scores;
  return scores +
         (*geometry_out_)(rectified(*geometry_in_, pairs.tensor("geometry"), state), state);
}

Cost Head::cost(const PieceShape& shape) const {
  const int64_t hidden = geometry_in_ ? shape.tokens * kPairsForToken * kGeometryWidth : 0;
  return {shape.tokens * 9 * width_ / kTokensOfEntity + 2 * hidden,
          shape.tokens * 6 * width_ * width_ / kTokensOfEntity + hidden * kPairFeatures};
}

// The geometry's first layer starts large, as features that the second can use at once: at an
// encoder's learning rate, a run is too short for it to grow.
std::map<std::string, Initial> Head::fresh() const {
  std::map<std::string, Initial> all;
  for (const auto& parameter : parameters()) {
    all[parameter->parts().front().name] =
        parameter->decays() ? Initial::normal(initial_deviation_) : Initial::zeros();
  }
  if (!geometry_in_ || !geometry_out_) return all;
  all[geometry_in_->weight().parts().front().name] = Initial::normal(1);
  all[geometry_in_->bias()->parts().front().name] = Initial::normal(1);
  all[geometry_out_->weight().parts().front().name] = Initial::zeros();
  return all;
}

}  // namespace quadriga::relations
