#include "quadriga/kernels/cuda/together.h"

namespace quadriga::gpu {

// A thread takes Count columns of one row, which lie in one half of a head.
template <int Count, int Threads, int Type, int Size>
void rotate(const job::Rotate& job) {
  constexpr int kHalfHead = Size / 2;
  const int column = static_cast<int>(block_y() * Threads + thread()) * Count;
  if (column >= job.width) return;
  const int64_t at = block_x() * job.width + column;
  Floats<Count> values = load<Type, Count>(job.x, at);
  if (column < job.heads * Size) {
    const bool is_first = column % Size < kHalfHead;
    const int64_t wave = block_x() * Size + column % kHalfHead;
    const Floats<Count> sines = load<kFloat, Count>(job.waves, wave);
    const Floats<Count> cosines = load<kFloat, Count>(job.waves, wave + kHalfHead);
    const Floats<Count> others =
        load<Type, Count>(job.x, is_first ? at + kHalfHead : at - kHalfHead);
    const float sign = is_first ? -job.direction : job.direction;
    each<Count>([&](int i) { values[i] = values[i] * cosines[i] + sign * others[i] * sines[i]; });
  }
  store<Type>(job.y, at, values);
}

}  // namespace quadriga::gpu
