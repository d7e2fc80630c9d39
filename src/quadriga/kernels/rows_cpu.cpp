#include "quadriga/kernels/vector.h"

namespace quadriga::job {

template <Isa>
void CopyRows::run() const {
  parallel_rows(tokens, [&](int64_t chunk, int64_t token) {
    const RowDropout drop(mask, token);
    const float* from = floats(input) + token * width;
    each_vector(width, [&](Lanes lanes) {
      const Vec value = drop(lanes, lanes.load(from));
      if (output != nullptr) lanes.store(floats(output) + token * width, value);
      if (chunks.sums != nullptr) lanes.add_to(chunks.sums + chunk * width, value);
    });
  });
}
template void CopyRows::run<kIsa>() const;

}  // namespace quadriga::job
