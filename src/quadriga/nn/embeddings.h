#pragma once

#include "quadriga/nn/box_embeddings.h"
#include "quadriga/nn/constant.h"

namespace quadriga {

// Each distance's bucket, int64, from -farthest to farthest.
at::Tensor buckets_by_distance(int64_t buckets, int64_t farthest, bool causal);

// A stack's first block. Reads "ids", "sequences" and, if they are there, "type_ids" and "keys". A
// layout model's also reads "boxes".
// Leaves "hidden" and, for the positions that attention applies, "waves" or "distance_bias".
class Embeddings final : public Block {
 public:
  Embeddings(const StackSpec& spec, std::shared_ptr<Parameter> words, int64_t padding_word);

  void forward(Value& state) const override;
  Cost cost(const PieceShape& shape) const override;

 private:
  Parameter* table(const std::string& name, int64_t rows);
  at::Tensor waves(const at::Tensor& positions) const;
  at::Tensor distance_bias(const at::Tensor& ids, int64_t longest) const;

  StackSpec spec_;
  Parameter& words_;
  int64_t padding_word_;
  Parameter* positions_;
  Parameter* types_;
  std::optional<BoxEmbeddings> boxes_;
  std::optional<Norm> norm_;
  DropoutSite dropout_;
  Constant constant_;  // the frequencies, or each distance's bucket
};

}  // namespace quadriga
