#include "quadriga/nn/language_head.h"

#include "quadriga/kernels/cross_entropy.h"
#include "quadriga/kernels/linear.h"
#include "quadriga/nn/transformer.h"

namespace quadriga {
namespace {

std::shared_ptr<Parameter> output_of(const Architecture& architecture, const Model& transformer) {
  if (architecture.ties_output) return words_of(transformer);
  const Parameter::Part own{architecture.output + ".weight", words_of(transformer)->shape()};
  return std::make_shared<Parameter>(std::vector{own}, Parameter::Decay::kYes);
}

}  // namespace

LanguageHead::LanguageHead(const Architecture& architecture, const Model& transformer,
                           double smoothing)
    : weight_(hold(output_of(architecture, transformer))), smoothing_(smoothing) {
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
