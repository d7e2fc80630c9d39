#pragma once

#include <optional>

#include "quadriga/nn/architecture.h"
#include "quadriga/nn/initial.h"

namespace quadriga::relations {

inline const std::string kHeadName = "relations";
// The loss's one term, which counts pairs.
inline const std::string kPairTerm = "pairs";

// An entity is its first token's state beside an embedding of its label. One feed-forward net reads
// it as a link's head and another as its tail, and a biaffine classifier scores each pair of those.
// With geometry, a third net adds a score for how the pair's boxes lie.
//
// Reads "hidden" [entities, width] and, if there are any, "pairs": each entity's "labels", each
// pair's "heads" and "tails" (places among the entities) and "geometry" [pairs, kPairFeatures], and
// if any are in the loss, which are "scored" and whether those are "linked".
// Leaves "logits" [pairs, 2], for no link and for a link, and "loss".
class Head final : public Block {
 public:
  Head(const Architecture& encoder, int64_t labels, bool geometry, double label_smoothing);

  void forward(Value& state) const override;
  Cost cost(const PieceShape& shape) const override;

  std::map<std::string, Initial> fresh() const;

 private:
  // Two layers, each with ReLU and dropout.
  class Reader {
   public:
    Reader(Block& owner, const std::string& name, int64_t width, double dropout);
    at::Tensor operator()(const at::Tensor& entities, const Value& state) const;

   private:
    Linear first_, second_;
    DropoutSite first_dropout_, second_dropout_;
  };

  at::Tensor logits(const Value& state) const;

  int64_t width_;
  double label_smoothing_;
  double initial_deviation_;
  Parameter& labels_;
  Reader as_head_, as_tail_;
  Parameter& bilinear_;  // [2 x reduced, reduced]: a matrix for each class
  Linear head_scores_, tail_scores_;
  std::optional<Linear> geometry_in_, geometry_out_;
};

}  // namespace quadriga::relations
