#pragma once

#include "quadriga/nn/architecture.h"

namespace quadriga {

// A stack's first block. Reads "ids", "sequences" and, if they are there, "type_ids" and "keys".
// Leaves "hidden" and, for the positions that attention applies, "waves" or "distance_bias".
class Embeddings final : public Block {
 public:
  Embeddings(const StackSpec& spec, std::shared_ptr<Parameter> words, int64_t padding_word);

  void forward(Value& state) const override;
  Cost cost(const PieceShape& shape) const override;

 private:
  Parameter* table(const std::string& name, int64_t rows);
  const at::Tensor& constant_beside(const at::Tensor& ids) const;
  at::Tensor waves(const at::Tensor& positions) const;
  at::Tensor distance_bias(const at::Tensor& ids, int64_t longest) const;

  StackSpec spec_;
  Parameter& words_;
  int64_t padding_word_;
  Parameter* positions_;
  Parameter* types_;
  std::optional<Norm> norm_;
  DropoutSite dropout_;
  // The frequencies, or each distance's bucket. A copy follows the input to its device, once.
  at::Tensor constant_;
  mutable at::Tensor placed_;
};

}  // namespace quadriga
