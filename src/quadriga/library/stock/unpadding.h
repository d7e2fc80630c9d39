#pragma once

#include <span>

#include "quadriga/base/error.h"
#include "quadriga/data/example.h"
#include "quadriga/library/stock/form.h"

namespace quadriga::stock {

// The batch asks for something that blocks without padding cannot do.
class UnfitBatch : public UserError {
 public:
  explicit UnfitBatch(const std::string& cause)
      : UserError(cause, "The tuned path cannot run that. Give tuned_path=False.") {}
};

// A padded batch of transformers', read so as to give the state of one without padding.
class PaddedBatch {
 public:
  // Throws UnfitBatch.
  PaddedBatch(const Form& form, const Value& batch);

  // What the loss is a mean over.
  double count() const { return count_; }
  const at::Tensor& labels() const { return labels_; }
  std::vector<int32_t> source(int64_t row) const;

  // The head leaves "loss", or with `for_logits` "logits" for every real position. A head on
  // language then leaves no loss. `examples` are for dropout.
  Value state(std::span<const Example> examples, std::optional<uint32_t> step_key,
              bool for_logits) const;
  // Those logits in the shape that transformers gives, with zeros for padding.
  at::Tensor padded(const at::Tensor& logits) const;
  // For each of their rows, the label that it is to predict, or -100.
  at::Tensor targets() const;

 private:
  void read_inputs(const Value& batch);
  void read_decoder_inputs(const Value& batch);
  void read_targets();
  at::Tensor pooled_rows() const;

  const Form& form_;
  // All [examples, width] and on the host. The second stack's are the first's if there is only one.
  at::Tensor ids_, types_, labels_;
  at::Tensor is_real_;
  at::Tensor last_ids_, last_is_real_;
  at::Tensor targets_;  // of the last stack's positions
  double count_ = 0;
};

}  // namespace quadriga::stock
