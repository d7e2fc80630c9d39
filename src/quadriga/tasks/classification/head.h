#pragma once

#include "quadriga/nn/architecture.h"
#include "quadriga/tasks/classification/labels.h"

namespace quadriga::classification {

// The loss's one term. It counts examples, or with several labels examples x labels.
inline const std::string kLossTerm = "labels";

// Reads "hidden" [examples, width] and, if any example is in the loss, "gold": their "rows", and
// "labels", which are int64 [rows] for one label and fp32 [rows, labels] otherwise. Leaves "logits"
// [examples, labels] and "loss".
class Head final : public Block {
 public:
  Head(const Architecture& model, const Labels& labels, double label_smoothing);

  void forward(Value& state) const override;
  Cost cost(const PieceShape& shape) const override;

 private:
  at::Tensor loss(const at::Tensor& logits, const Value& gold) const;

  bool relu_;
  Problem problem_;
  double label_smoothing_;
  DropoutSite input_dropout_, dropout_;
  std::unique_ptr<Linear> hidden_;
  Linear output_;
};

}  // namespace quadriga::classification
