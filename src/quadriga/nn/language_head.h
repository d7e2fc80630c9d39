#pragma once

#include "quadriga/nn/architecture.h"
#include "quadriga/nn/model.h"

namespace quadriga {

// The loss's one term, which counts target tokens.
inline const std::string kTokensTerm = "tokens";

// The projection onto the vocabulary. It reads "hidden" [rows, width] and a row's token in
// "targets" (int64), and leaves "loss" and the targets' "log_probabilities". Without targets it
// adds the fp32 "logits" [rows, vocabulary] to the state instead.
class LanguageHead final : public Block {
 public:
  LanguageHead(const Architecture& architecture, const Model& transformer, double smoothing);

  void forward(Value& state) const override;
  Cost cost(const PieceShape& shape) const override;

 private:
  Parameter& weight_;
  Parameter* bias_ = nullptr;
  double smoothing_;
};

}  // namespace quadriga
