#pragma once

#include <c10/util/SmallVector.h>

#include "quadriga/kernels/common/jobs.h"
#include "quadriga/kernels/parameter.h"

namespace quadriga {

// The gradients of biases and gains, which a kernel sums over the rows of [tokens, width]. It keeps
// a sum for each chunk of rows, and these are added in order, so that the result does not depend on
// which thread came first.
class ColumnSums {
 public:
  // A part for each parameter, of which any may be null or frozen.
  ColumnSums(const at::Tensor& rows, std::initializer_list<Parameter*> parameters);

  int64_t chunks() const { return chunks_; }
  job::ChunkSums for_job() const;
  // After the kernel.
  void add_to_gradients() const;

 private:
  c10::SmallVector<Parameter*, job::AddChunks::kMostParts> trained_;  // null where it is not
  int64_t chunk_rows_, chunks_;
  at::Tensor sums_;
};

}  // namespace quadriga
