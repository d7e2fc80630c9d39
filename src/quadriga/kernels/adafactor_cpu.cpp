#include "quadriga/kernels/adafactor.h"
#include "quadriga/kernels/vector.h"

namespace quadriga::cpu {

template <Isa>
void SquareSums::run() const {
  parallel_rows(rows, [&](int64_t chunk, int64_t row) {
    const float* const from = values + row * columns;
    float* const sums = column_sums + chunk * columns;
    Vec total(0.F);
    each_vector(columns, [&](Lanes lanes) {
      const Vec value = lanes.load(from);
      const Vec square = value * value;
      total = total + square;
      lanes.add_to(sums, square);
    });
    row_sums[row] = sum(total);
  });
}
template void SquareSums::run<kIsa>() const;

template <Isa>
void ScaledRowNorms::run() const {
  parallel_rows(rows, [&](int64_t, int64_t row) {
    const float* const from = values + row * columns;
    Vec total(0.F);
    each_vector(columns, [&](Lanes lanes) {
      const Vec value = lanes.load(from) * lanes.load(column_factors);
      total = fmadd(value, value, total);
    });
    norms[row] = __builtin_sqrtf(sum(total));
  });
}
template void ScaledRowNorms::run<kIsa>() const;

template <Isa>
void FactoredMove::run() const {
  parallel_rows(rows, [&](int64_t, int64_t row) {
    const float* const from = gradient + row * columns;
    float* const to = weight + row * columns;
    const Vec kept(shrink);
    const Vec factor(row_factors[row]);
    each_vector(columns, [&](Lanes lanes) {
      const Vec scaled = lanes.load(from) * lanes.load(column_factors);
      lanes.store(to, fmadd(scaled, factor, lanes.load(to) * kept));
    });
  });
}
template void FactoredMove::run<kIsa>() const;

}  // namespace quadriga::cpu
