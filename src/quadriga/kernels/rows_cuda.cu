#include "quadriga/kernels/cuda/together.h"

namespace quadriga::gpu {

// A thread takes Count columns of a chunk of rows.
template <int Count, int Threads, int From, int To>
void copy_rows(const job::CopyRows& job) {
  const int64_t column = (block_y() * Threads + thread()) * Count;
  if (column >= job.width) return;
  Floats<Count> sums{};
  each_row_of_chunk(job, [&](int64_t token) {
    Floats<Count> values = load<From, Count>(job.input, token * job.width + column);
    RowDropout(job.mask, token).apply(values, column);
    if (job.output != nullptr) store<To>(job.output, token * job.width + column, values);
    each<Count>([&](int i) { sums[i] += values[i]; });
  });
  if (job.chunks.sums != nullptr)
    store<kFloat>(job.chunks.sums, block_x() * job.width + column, sums);
}

}  // namespace quadriga::gpu
