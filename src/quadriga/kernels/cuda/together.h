#pragma once

// Sums and peaks over threads. Every thread gets the result, with the same bits.

#include "quadriga/kernels/cuda/numbers.h"

namespace quadriga::gpu {

inline constexpr int kWarp = 32;
inline int lane() { return thread() % kWarp; }
inline int warp() { return thread() / kWarp; }

struct Sum {
  template <class T>
  static T of(T a, T b) {
    return a + b;
  }
};

struct Largest {
  template <class T>
  static T of(T a, T b) {
    return a > b ? a : b;
  }
};

// Over each group of neighbouring lanes.
template <class How, int Lanes = kWarp, class T>
T over_lanes(T value) {
#pragma unroll
  for (int apart = 1; apart < Lanes; apart *= 2) {
    value = How::of(value, from_lane(value, lane() ^ apart));
  }
  return value;
}

// It takes the start of shared memory, in two halves that take turns, so one wait is enough.
template <int Threads>
class OverBlock {
 public:
  template <class How, int Count>
  Floats<Count> combine(Floats<Count> values) {
    static_assert(Count <= 2);
    each<Count>([&](int i) { values[i] = over_lanes<How>(values[i]); });
    if constexpr (Threads > kWarp) {
      half_ ^= 1;
      auto* const warps = reinterpret_cast<Floats<Count>*>(shared_memory() + half_ * 8 * kWarp);
      if (lane() == 0) warps[warp()] = values;
      wait_for_block();
      values = warps[0];
      each<Threads / kWarp - 1>([&](int other) {
        each<Count>([&](int i) { values[i] = How::of(values[i], warps[other + 1][i]); });
      });
    }
    return values;
  }

  template <class How>
  float one(float value) {
    return combine<How>(Floats<1>{value})[0];
  }

 private:
  int half_ = 0;
};

// The rows of this block's chunk.
template <class Job, class Body>
void each_row_of_chunk(const Job& job, const Body& body) {
  const int64_t first = block_x() * job.chunks.chunk_rows;
  const int64_t end = smaller(job.tokens, first + job.chunks.chunk_rows);
  for (int64_t token = first; token < end; ++token) body(token);
}

}  // namespace quadriga::gpu
