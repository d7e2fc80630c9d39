#include "quadriga/kernels/common/elements.h"
#include "quadriga/kernels/cuda/together.h"

namespace quadriga::gpu {

// A thread takes Count columns of a chunk of rows.
template <int Count, int Threads, int Type, int Kind, int Halves, int IsBackward>
void activate(const job::Activate& job) {
  const int64_t column = (block_y() * Threads + thread()) * Count;
  if (column >= job.width) return;
  Floats<Count> bias[Halves];
  Floats<Count> sums[Halves] = {};
  each<Halves>(
      [&](int half) { bias[half] = load_or_zeros<Count>(job.bias, half * job.width + column); });

  each_row_of_chunk(job, [&](int64_t token) {
    const auto input_at = [&](int half) { return (token * Halves + half) * job.width + column; };
    Floats<Count> x[Halves];
    each<Halves>([&](int half) { x[half] = load<Type, Count>(job.x, input_at(half)); });
    const RowDropout drop(job.mask, token);
    Floats<Count> y;  // in backward, its gradient
    if constexpr (IsBackward) {
      y = load<Type, Count>(job.dy, token * job.width + column);
      drop.apply(y, column);
    }
    each<Count>([&](int i) {
      const float input = x[0][i] + bias[0][i];
      const float other = Halves == 2 ? x[Halves - 1][i] + bias[Halves - 1][i] : 1;
      const auto open = job::Gate<Maths>::of<static_cast<Activation>(Kind)>(input);
      if constexpr (IsBackward) {
        x[Halves - 1][i] = y[i] * input * open.value;
        x[0][i] = y[i] * (input * open.slope + open.value) * other;
        each<Halves>([&](int half) { sums[half][i] += x[half][i]; });
      } else {
        y[i] = input * open.value * other;
      }
    });
    if constexpr (IsBackward) {
      each<Halves>([&](int half) { store<Type>(job.result, input_at(half), x[half]); });
    } else {
      drop.apply(y, column);
      store<Type>(job.result, token * job.width + column, y);
    }
  });
  if (!IsBackward || job.chunks.sums == nullptr) return;
  each<Halves>([&](int half) {
    store<kFloat>(job.chunks.sums, (block_x() * Halves + half) * job.width + column, sums[half]);
  });
}

}  // namespace quadriga::gpu
