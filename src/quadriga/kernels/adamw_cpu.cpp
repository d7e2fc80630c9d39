#include "quadriga/kernels/adamw.h"
#include "quadriga/kernels/vector.h"

namespace quadriga::cpu {
namespace {

Vec splat(double value) { return {static_cast<float>(value)}; }

template <class Body>
void parallel_chunks(int64_t count, const Body& body) {
  parallel(ceil_div(count, kFlatChunk), [&](int64_t chunk) {
    const int64_t first = chunk * kFlatChunk;
    body(first, count - first < kFlatChunk ? count - first : kFlatChunk);
  });
}

}  // namespace

template <Isa>
void AdamWUpdate::run() const {
  parallel_chunks(count, [&](int64_t first, int64_t size) {
    const Vec scale = splat(step.gradient_scale);
    const Vec mean_rate = splat(1 - step.beta1);
    const Vec beta1 = splat(step.beta1);
    const Vec square_rate = splat(1 - step.beta2);
    const Vec beta2 = splat(step.beta2);
    const Vec correction = splat(1 / step.root_correction);
    const Vec epsilon = splat(step.epsilon);
    const Vec shrink = splat(step.shrink);
    const Vec step_size = splat(step.step_size);
    // The mean of a word that is not seen again decays for ever, and would end among the subnormal
    // numbers, which many processors handle a hundred times more slowly.
    const Vec negligible(1e-30F);
    each_vector(size, [&](Lanes lanes) {
      const Vec g = lanes.load(gradient + first) * scale;
      Vec m = fmadd(lanes.load(mean + first), beta1, g * mean_rate);
      m = Vec::blendv(m, Vec(0.F), m.abs() < negligible);
      const Vec v = fmadd(lanes.load(square + first), beta2, g * g * square_rate);
      const Vec move = step_size * m / fmadd(v.sqrt(), correction, epsilon);
      lanes.store(mean + first, m);
      lanes.store(square + first, v);
      lanes.store(weight + first, lanes.load(weight + first) * shrink - move);
    });
  });
}
template void AdamWUpdate::run<kIsa>() const;

template <Isa>
void SumOfSquares::run() const {
  parallel_chunks(count, [&](int64_t first, int64_t size) {
    Vec total(0.F);
    each_vector(size, [&](Lanes lanes) {
      const Vec value = lanes.load(values + first);
      total = fmadd(value, value, total);
    });
    sums[first / kFlatChunk] = sum(total);
  });
}
template void SumOfSquares::run<kIsa>() const;

}  // namespace quadriga::cpu
