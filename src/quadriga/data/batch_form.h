#pragma once

#include "quadriga/data/value.h"

namespace quadriga {

// Which parts of a batch, or of a model's output for one, have an entry for each example: a list's
// items, or a tensor's rows. With that, it can be split into one Value an example, and joined
// again.
class BatchForm {
 public:
  // Where tensors of unequal sizes are joined, as in transformers.
  static constexpr int64_t kFiller = -100;

  // The outermost parts whose length is `examples`.
  BatchForm(const Value& batch, size_t examples) : BatchForm(batch, examples, batch, examples) {}
  // With a batch of another size, no length fits by chance.
  BatchForm(const Value& batch, size_t examples, const Value& other, size_t other_examples);

  // What belongs to no one example goes with each.
  Value::List split(const Value& batch, size_t examples) const;
  // The rows may be of many batches. A part of the whole batch in which they differ becomes a list
  // with each example's, and so do tensors that cannot be stacked.
  Value join(const Value::List& rows) const;

 private:
  Value marks_;  // in the batch's structure: an empty tensor or "list" where it is by example
};

// Tensors are compared by their elements. Opaque objects are not looked into, and count as equal.
bool are_alike(const Value& one, const Value& other);

}  // namespace quadriga
