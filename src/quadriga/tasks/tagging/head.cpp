#include "quadriga/tasks/tagging/head.h"

#include <ATen/ops/cross_entropy_loss.h>

#include "quadriga/nn/initial.h"

namespace quadriga::tagging {

Head::Head(const Architecture& encoder, int64_t labels, bool crf, double label_smoothing)
    : dropout_("classifier.dropout", encoder.tagger_dropout),
      classifier_(*this, "classifier", encoder.last().width, labels),
      label_smoothing_(label_smoothing),
      initial_deviation_(encoder.initial_deviation) {
  if (!crf) return;
  constexpr auto kDecay = Parameter::Decay::kYes;
  crf_.emplace(CrfScores{declare({{"crf.start_transitions", {labels}}}, kDecay),
                         declare({{"crf.transitions", {labels, labels}}}, kDecay),
                         declare({{"crf.end_transitions", {labels}}}, kDecay)});
}

void Head::forward(Value& state) const {
  const at::Tensor hidden = dropout(state.tensor("hidden"), dropout_.in(state));
  const at::Tensor logits = classifier_(hidden, state).to(at::kFloat);
  Value::Map terms;
  if (state.contains("gold")) terms[kLossTerm] = loss(logits, state.at("gold"));
  state = Value::Map{{"logits", logits.detach()}, {"loss", terms}};
  if (crf_) {
    state["crf"] = Value::Map{{"start", crf_->start.value().detach()},
                              {"transitions", crf_->transitions.value().detach()},
                              {"end", crf_->end.value().detach()}};
  }
}

at::Tensor Head::loss(const at::Tensor& logits, const Value& gold) const {
  const at::Tensor scored = logits.index_select(0, gold.tensor("words"));
  const at::Tensor& tags = gold.tensor("tags");
  if (crf_) return crf_loss(scored, tags, Packing::from(gold.at("sentences")), *crf_).sum();
  constexpr int64_t kNoIgnoredTag = -1;
  return at::cross_entropy_loss(scored, tags, {}, at::Reduction::Sum, kNoIgnoredTag,
                                label_smoothing_);
}

Cost Head::cost(const PieceShape& shape) const {
  const std::vector<int64_t>& sizes = classifier_.weight().shape();
  return {shape.tokens * (sizes[1] + 2 * sizes[0]), shape.tokens * sizes[0] * sizes[1]};
}

void Head::start_classifier(int64_t seed) const {
  fill_normal(classifier_.weight(), seed, initial_deviation_);
  fill_zeros(*classifier_.bias());
}

void Head::start_crf(int64_t seed) const {
  if (!crf_) return;
  for (const Parameter* scores : {&crf_->start, &crf_->transitions, &crf_->end}) {
    fill_uniform(*scores, seed, 0.1);
  }
}

}  // namespace quadriga::tagging
