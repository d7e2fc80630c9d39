#pragma once

// A kernel computes in fp32, whatever its tensors hold. Their types are constants of the kernel.

#include "quadriga/base/mix.h"
#include "quadriga/kernels/common/jobs.h"

namespace quadriga::gpu {

// As c10::ScalarType numbers them.
inline constexpr int kHalf = 5;
inline constexpr int kFloat = 6;
inline constexpr int kBf16 = 15;
template <int Type>
inline constexpr int kBytes = Type == kFloat ? 4 : 2;

// For a peak that has seen nothing yet. It is finite, so that a difference of two is a number.
inline constexpr float kLowest = -1e30F;

struct Maths {
  using Value = float;
  static float exp(float x) { return expf(x); }
  static float abs(float x) { return fabsf(x); }
  static float sqrt(float x) { return sqrtf(x); }
  static float fma(float a, float b, float c) { return fmaf(a, b, c); }
  static float if_less(float a, float b, float then, float otherwise) {
    return a < b ? then : otherwise;
  }
};

// Unrolled, so that an array that `body` indexes stays in registers.
template <int Count, class Body>
void each(const Body& body) {
#pragma unroll
  for (int i = 0; i < Count; ++i) body(i);
}

template <class T, int Count>
struct alignas(sizeof(T) * Count < 16 ? sizeof(T) * Count : 16) Several {
  T values[Count];

  T& operator[](int i) { return values[i]; }
  const T& operator[](int i) const { return values[i]; }
};
template <int Count>
using Floats = Several<float, Count>;

// `at` is a multiple of Count, which is a power of 2.
template <int Type, int Count>
Floats<Count> load(const void* all, int64_t at) {
  if constexpr (Type == kFloat) {
    return *reinterpret_cast<const Floats<Count>*>(static_cast<const float*>(all) + at);
  } else {
    const auto bits =
        *reinterpret_cast<const Several<uint16_t, Count>*>(static_cast<const uint16_t*>(all) + at);
    Floats<Count> wide;
    each<Count>([&](int i) { wide[i] = widen<Type == kBf16>(bits[i]); });
    return wide;
  }
}

template <int Count>
Floats<Count> load_or_zeros(const float* all, int64_t at) {
  return all != nullptr ? load<kFloat, Count>(all, at) : Floats<Count>{};
}

template <int Type, int Count>
void store(void* all, int64_t at, const Floats<Count>& values) {
  if constexpr (Type == kFloat) {
    store_whole(static_cast<float*>(all) + at, values);
  } else if constexpr (Count == 1) {
    static_cast<uint16_t*>(all)[at] = narrow<Type == kBf16>(values[0], 0);
  } else {
    Several<uint32_t, Count / 2> pairs;
    each<Count / 2>(
        [&](int i) { pairs[i] = narrow<Type == kBf16>(values[2 * i], values[2 * i + 1]); });
    store_whole(static_cast<uint16_t*>(all) + at, pairs);
  }
}

// One token's dropout, generated where it is used and never stored.
class RowDropout {
 public:
  static uint32_t key_of(const job::DropoutMask& mask, int64_t token) {
    return mask.keys != nullptr ? random::draw(mask.site, static_cast<uint32_t>(mask.keys[token]))
                                : 0;
  }
  static float factor(const job::DropoutMask& mask, uint32_t key, uint32_t column) {
    const uint32_t bits = random::draw(key, column) >> job::DropoutMask::kUnusedBits;
    return bits >= mask.threshold ? mask.scale : 0;
  }

  RowDropout(const job::DropoutMask& mask, int64_t token)
      : mask_(mask), key_(key_of(mask, token)) {}

  template <int Count>
  void apply(Floats<Count>& values, int64_t column) const {
    if (mask_.keys == nullptr) return;
    each<Count>(
        [&](int i) { values[i] *= factor(mask_, key_, static_cast<uint32_t>(column) + i); });
  }

 private:
  job::DropoutMask mask_;
  uint32_t key_;
};

}  // namespace quadriga::gpu
