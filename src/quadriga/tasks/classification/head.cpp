#include "quadriga/tasks/classification/head.h"

#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/cross_entropy_loss.h>

#include "quadriga/data/filler.h"

namespace quadriga::classification {

Head::Head(const Architecture& model, const Labels& labels, double label_smoothing)
    : relu_(model.classifier.relu),
      problem_(labels.problem()),
      label_smoothing_(label_smoothing),
      input_dropout_("classifier.input", model.classifier.input_dropout),
      dropout_("classifier.dropout", model.classifier.dropout),
      hidden_(model.classifier.hidden.empty()
                  ? nullptr
                  : std::make_unique<Linear>(*this, model.classifier.hidden, model.last().width,
                                             model.last().width)),
      output_(*this, {{model.classifier.output, labels.size()}}, model.last().width,
              {model.classifier.biased, false}) {}

void Head::forward(Value& state) const {
  at::Tensor x = dropout(state.tensor("hidden"), input_dropout_.in(state));
  if (hidden_) {
    x = (*hidden_)(x, state);
    x = relu_ ? x.relu() : x.tanh();
  }
  const at::Tensor logits = output_(dropout(x, dropout_.in(state)), state).to(at::kFloat);
  Value::Map terms;
  if (state.contains("gold")) {
    const Value& gold = state.at("gold");
    terms[kLossTerm] = loss(logits.index_select(0, gold.tensor("rows")), gold);
  }
  state = Value::Map{{"logits", logits.detach()}, {"loss", terms}};
}

at::Tensor Head::loss(const at::Tensor& logits, const Value& gold) const {
  const at::Tensor& labels = gold.tensor("labels");
  const at::Tensor weights = gold.contains("weights") ? gold.tensor("weights") : at::Tensor();
  if (problem_ == Problem::kRegression) {
    const at::Tensor squares = logits.sub(labels).square();
    return (weights.defined() ? squares.mul(weights) : squares).sum();
  }
  if (problem_ == Problem::kSeveralLabels) {
    return at::binary_cross_entropy_with_logits(logits, labels, weights, {}, at::Reduction::Sum);
  }
  return at::cross_entropy_loss(logits, labels, {}, at::Reduction::Sum, kFillerLabel,
                                label_smoothing_);
}

// It works on one row for each example, which is next to nothing.
Cost Head::cost(const PieceShape& /*shape*/) const { return {}; }

}  // namespace quadriga::classification
