#include "quadriga/kernels/adamw.h"
#include "quadriga/kernels/common/elements.h"
#include "quadriga/kernels/vector.h"

namespace quadriga {

template <cpu::Isa>
void job::AdamW::run() const {
  parallel(chunks, [&](int64_t number) {
    const Tensor part = chunk(number);
    each_vector(part.count, [part, factors = step](Lanes lanes) {
      const AdamWElement<Maths> element{lanes.load(part.weight), lanes.load(part.mean),
                                        lanes.load(part.square)};
      const AdamWElement<Maths> updated = element.after(factors, lanes.load(part.gradient));
      lanes.store(part.weight, updated.weight);
      lanes.store(part.mean, updated.mean);
      lanes.store(part.square, updated.square);
    });
  });
}
template void job::AdamW::run<cpu::kIsa>() const;

template <cpu::Isa>
void cpu::SumOfSquares::run() const {
  parallel(ceil_div(count, kFlatChunk), [&](int64_t chunk) {
    const int64_t first = chunk * kFlatChunk;
    Vec total(0.F);
    each_vector(smaller(kFlatChunk, count - first), [&](Lanes lanes) {
      const Vec value = lanes.load(values + first);
      total = fmadd(value, value, total);
    });
    sums[chunk] = sum(total);
  });
}
template void cpu::SumOfSquares::run<cpu::kIsa>() const;

}  // namespace quadriga
