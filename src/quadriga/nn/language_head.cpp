#include "quadriga/nn/language_head.h"

#include "quadriga/kernels/cross_entropy.h"
#include "quadriga/kernels/linear.h"
#include "quadriga/nn/transformer.h"

namespace quadriga {

LanguageHead::LanguageHead(const Architecture& architecture, const Model& transformer,
                           double smoothing)
    : weight_(architecture.ties_output
                  ? hold(words_of(transformer))
                  : declare({{architecture.output + ".weight", words_of(transformer)->shape()}},
                            Parameter::Decay::kYes)),
      smoothing_(smoothing) {
  note_unread_in_backward(weight_);
  if (architecture.output_bias.empty()) return;
  bias_ =
      &declare({{architecture.output_bias, {1, architecture.vocabulary}}}, Parameter::Decay::kNo);
  bias_->set_role(Parameter::Role::kFrozen);
}

void LanguageHead::forward(Value& state) const {
  const at::Tensor& hidden = state.tensor("hidden");
  if (!state.contains("targets")) {
    state["logits"] = linear(hidden, weight_, bias_).to(at::kFloat);
    return;
  }
  std::optional<double> slope;
  if (state.contains("slopes")) slope = state.at("slopes").at(kTokensTerm).as<double>();
  const TokenLosses losses = projected_cross_entropy(hidden, state.tensor("targets"),
                                                     {weight_, value_of(bias_), smoothing_}, slope);
  state = Value::Map{{"loss", Value::Map{{kTokensTerm, losses.sum}}},
                     {"log_probabilities", losses.log_probabilities}};
}

// The chunk of logits does not grow with the piece.
Cost LanguageHead::cost(const PieceShape& shape) const {
  return {shape.tokens * weight_.shape()[1], shape.tokens * weight_.elements()};
}

}  // namespace quadriga
