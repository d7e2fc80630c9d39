#include <cmath>

#include "quadriga/kernels/vector.h"

namespace quadriga::job {

template <Isa>
void NormForward::run() const {
  const float share = 1.F / static_cast<float>(width);
  parallel_rows(tokens, [&](int64_t, int64_t token) {
    const int64_t row = token * width;
    const RowDropout drop(mask, token);
    float* const z = floats(standardised) + row;

    Vec total(0.F);
    each_vector(width, [&](Lanes lanes) {
      Vec value = lanes.load(floats(x) + row);
      if (bias != nullptr) value += lanes.load(bias);
      value = drop(lanes, value);
      if (skip != nullptr) value += lanes.load(skip + row);
      lanes.store(z, value);
      total += value;
    });
    if (gain == nullptr) return;
    const Vec mean(shift != nullptr ? sum(total) * share : 0.F);

    Vec squares(0.F);
    each_vector(width, [&](Lanes lanes) {
      const Vec centred = lanes.fill(lanes.load(z) - mean, 0);
      squares = fmadd(centred, centred, squares);
    });
    inverse_deviation[token] = 1 / sqrtf(sum(squares) * share + epsilon);

    const Vec scale(inverse_deviation[token]);
    each_vector(width, [&](Lanes lanes) {
      const Vec value = (lanes.load(z) - mean) * scale;
      lanes.store(z, value);
      lanes.store(floats(y) + row,
                  fmadd(value, lanes.load(gain), shift != nullptr ? lanes.load(shift) : Vec(0.F)));
    });
  });
}
template void NormForward::run<kIsa>() const;

// With z the standardised row and dz = dy x gain, the gradient of the norm's input is
// (dz - mean(dz) - z x mean(dz x z)) / deviation. The RMS norm lacks the second term.
template <Isa>
void NormBackward::run() const {
  const float share = 1.F / static_cast<float>(width);
  const bool has_sums = chunks.sums != nullptr;
  parallel_rows(tokens, [&](int64_t chunk, int64_t token) {
    const int64_t row = token * width;
    const auto add = [&](int64_t part, Lanes lanes, const Vec& value) {
      if (has_sums) lanes.add_to(chunks.sums + (chunk * 3 + part) * width, value);
    };

    Vec total(0.F);
    Vec projection(0.F);
    each_vector(width, [&](Lanes lanes) {
      const Vec gradient = lanes.load(floats(dy) + row);
      const Vec z = lanes.load(floats(standardised) + row);
      const Vec dz = gradient * lanes.load(gain);
      total += dz;
      projection = fmadd(dz, z, projection);
      add(0, lanes, gradient * z);
      add(1, lanes, gradient);
    });
    const Vec mean(centred ? sum(total) * share : 0.F);
    const Vec along(sum(projection) * share);

    const Vec scale(inverse_deviation[token]);
    const RowDropout drop(mask, token);
    each_vector(width, [&](Lanes lanes) {
      const Vec dz = lanes.load(floats(dy) + row) * lanes.load(gain);
      const Vec dsum = (dz - mean - lanes.load(floats(standardised) + row) * along) * scale;
      const Vec dinput = drop(lanes, dsum);
      if (dskip != nullptr) lanes.store(dskip + row, dsum);
      lanes.store(floats(dx) + row, dinput);
      add(2, lanes, dinput);
    });
  });
}
template void NormBackward::run<kIsa>() const;

}  // namespace quadriga::job
