#include "quadriga/kernels/dropout.h"
#include "quadriga/kernels/vector.h"

namespace quadriga::cpu {

template <Isa>
void ApplyDropout::run() const {
  parallel_rows(tokens, [&](int64_t, int64_t token) {
    const RowDropout drop(mask, token);
    const float* from = input + token * width;
    float* to = output + token * width;
    each_vector(width, [&](Lanes lanes) { lanes.store(to, drop(lanes, lanes.load(from))); });
  });
}
template void ApplyDropout::run<kIsa>() const;

}  // namespace quadriga::cpu
