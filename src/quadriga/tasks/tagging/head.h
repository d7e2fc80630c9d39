#pragma once

#include <optional>

#include "quadriga/kernels/crf.h"
#include "quadriga/nn/architecture.h"
#include "quadriga/nn/initial.h"

namespace quadriga::tagging {

// The loss's one term. It counts words under a linear head, and sentences under a CRF.
inline const std::string kLossTerm = "tags";

// A linear layer on each word's first token, and perhaps a CRF over the words.
//
// Reads "hidden" [words, width] and, if any word is in the loss, "gold": its "words"
// (places among the words), their "tags", and for a CRF their Packing into "sentences".
// Leaves "logits" [words, labels], "loss", and the CRF's scores in "crf".
class Head final : public Block {
 public:
  Head(const Architecture& encoder, int64_t labels, bool crf, double label_smoothing);

  void forward(Value& state) const override;
  Cost cost(const PieceShape& shape) const override;

  // Fresh values, as transformers and pytorch-crf draw them.
  std::map<std::string, Initial> fresh(bool classifier, bool crf) const;

 private:
  at::Tensor loss(const at::Tensor& logits, const Value& gold) const;

  DropoutSite dropout_;
  Linear classifier_;
  std::optional<CrfScores> crf_;
  double label_smoothing_;
  double initial_deviation_;
};

}  // namespace quadriga::tagging
