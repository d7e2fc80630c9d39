#include "quadriga/tasks/tagging/head.h"

#include <ATen/ops/cross_entropy_loss.h>

#include "quadriga/data/filler.h"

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
  return at::cross_entropy_loss(scored, tags, {}, at::Reduction::Sum, kFillerLabel,
                                label_smoothing_);
}

Cost Head::cost(const PieceShape& shape) const {
  const std::vector<int64_t>& sizes = classifier_.weight().shape();
  return {shape.tokens * (sizes[1] + 2 * sizes[0]), shape.tokens * sizes[0] * sizes[1]};
}

std::map<std::string, Initial> Head::fresh(bool classifier, bool crf) const {
  std::map<std::string, Initial> all;
  const auto add = [&](const Parameter& parameter, const Initial& initial) {
    all[parameter.parts().front().name] = initial;
  };
  if (classifier) {
    add(classifier_.weight(), Initial::normal(initial_deviation_));
    add(*classifier_.bias(), Initial::zeros());
  }
  if (crf && crf_) {
    for (const Parameter* scores : {&crf_->start, &crf_->transitions, &crf_->end}) {
      add(*scores, Initial::uniform(0.1));
    }
  }
  return all;
}

}  // namespace quadriga::tagging
