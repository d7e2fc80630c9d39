#pragma once

// For *_cpu.cpp files only: the vector type of the instruction set that is being compiled.

#include <ATen/cpu/vec/functional.h>
#include <ATen/cpu/vec/vec.h>

#include <cmath>

#include "quadriga/base/mix.h"
#include "quadriga/kernels/cpu.h"

namespace quadriga::cpu {
inline namespace CPU_CAPABILITY {

using Vec = at::vec::Vectorized<float>;
using at::vec::fmadd;

inline constexpr int64_t kLanes = Vec::size();
inline constexpr Isa kIsa = kLanes == 16 ? Isa::kAvx512 : Isa::kAvx2;

// For kernels/common/elements.h.
struct Maths {
  using Value = Vec;
  static Vec exp(const Vec& x) { return x.exp_u20(); }
  static Vec abs(const Vec& x) { return x.abs(); }
  static Vec sqrt(const Vec& x) { return x.sqrt(); }
  static Vec fma(const Vec& a, const Vec& b, const Vec& c) { return fmadd(a, b, c); }
  static Vec if_less(const Vec& a, const Vec& b, const Vec& then, const Vec& otherwise) {
    return Vec::blendv(otherwise, then, a < b);
  }
};

inline const float* floats(const void* numbers) { return static_cast<const float*>(numbers); }
inline float* floats(void* numbers) { return static_cast<float*>(numbers); }

// The place of one vector in a row. Only the last may be short: its other lanes load as zero.
struct Lanes {
  int64_t at;
  int64_t count;

  C10_ALWAYS_INLINE Vec load(const float* row) const {
    return count == kLanes ? Vec::loadu(row + at) : Vec::loadu(row + at, count);
  }
  C10_ALWAYS_INLINE void store(float* row, const Vec& value) const {
    if (count == kLanes) {
      value.store(row + at);
    } else {
      value.store(row + at, static_cast<int>(count));
    }
  }
  C10_ALWAYS_INLINE void add_to(float* row, const Vec& value) const {
    store(row, load(row) + value);
  }
  // `value`, with `filler` in the lanes past the row's end.
  C10_ALWAYS_INLINE Vec fill(const Vec& value, float filler) const {
    return count == kLanes ? value : Vec::set(Vec(filler), value, count);
  }
};

// Flattened, so that the loop over whole vectors keeps no test of `count`.
template <class Body>
[[gnu::flatten]] inline void each_vector(int64_t width, const Body& body) {
  int64_t at = 0;
  for (; at + kLanes <= width; at += kLanes) body(Lanes{at, kLanes});
  if (at < width) body(Lanes{at, width - at});
}

inline float sum(const Vec& value) {
  return at::vec::vec_reduce_all<float>([](const Vec& a, const Vec& b) { return a + b; }, value);
}

inline float largest(const Vec& value) {
  return at::vec::vec_reduce_all<float>(
      [](const Vec& a, const Vec& b) { return at::vec::maximum(a, b); }, value);
}

inline float largest(const float* row, int64_t length) {
  Vec most(-INFINITY);
  each_vector(length, [&](Lanes lanes) {
    most = at::vec::clamp_min(most, lanes.fill(lanes.load(row), -INFINITY));
  });
  return largest(most);
}

// row = exp((row - peak) x scale). Returns its sum. What is negligible becomes zero, because its
// products would be subnormal, and many processors are a hundred times slower on those.
inline float exponentiate(float* row, int64_t length, float peak, float scale = 1) {
  const Vec negligible(-50.F);
  Vec total(0.F);
  each_vector(length, [&](Lanes lanes) {
    const Vec power = (lanes.load(row) - Vec(peak)) * Vec(scale);
    const Vec value = at::vec::maximum(power, negligible).exp_u20();
    const Vec kept = lanes.fill(Vec::blendv(value, Vec(0.F), power < negligible), 0);
    lanes.store(row, kept);
    total += kept;
  });
  return sum(total);
}

// row = softmax(row x scale)
inline void softmax(float* row, int64_t length, float scale) {
  const Vec share(1 / exponentiate(row, length, largest(row, length), scale));
  each_vector(length, [&](Lanes lanes) { lanes.store(row, lanes.load(row) * share); });
}

// One token's dropout, generated where it is used and never stored.
class RowDropout {
 public:
  RowDropout(const job::DropoutMask& mask, int64_t token, int64_t head = 0)
      : active_(mask.keys != nullptr),
        key_(active_ ? random::draw(mask.site, static_cast<uint32_t>(mask.keys[token])) : 0),
        first_(static_cast<uint32_t>(head * job::DropoutMask::kColumnsPerHead)),
        threshold_(mask.threshold),
        scale_(mask.scale) {}

  C10_ALWAYS_INLINE Vec operator()(const Lanes& lanes, const Vec& value) const {
    if (!active_) return value;
    Bits columns{};
#pragma GCC unroll 16
    for (uint32_t lane = 0; lane < kLanes; ++lane) columns[lane] = lane;
    const Bits bits = random::draw(key_, columns + (first_ + static_cast<uint32_t>(lanes.at)));
    const auto kept = (bits >> job::DropoutMask::kUnusedBits) >= threshold_;
    return value * (Vec(scale_) & Vec(__builtin_bit_cast(Floats, kept)));
  }

 private:
  using Bits [[gnu::vector_size(sizeof(Vec))]] = uint32_t;
  using Floats [[gnu::vector_size(sizeof(Vec))]] = float;

  bool active_;
  uint32_t key_;
  uint32_t first_;
  uint32_t threshold_;
  float scale_;
};

}  // namespace CPU_CAPABILITY
}  // namespace quadriga::cpu

namespace quadriga::job {
using namespace cpu;
}  // namespace quadriga::job
