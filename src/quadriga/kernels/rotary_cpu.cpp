#include <cstring>

#include "quadriga/kernels/vector.h"

namespace quadriga::job {

template <Isa>
void Rotate::run() const {
  const int64_t half = head_size / 2;
  const int64_t turned = heads * head_size;
  parallel_rows(tokens, [&](int64_t, int64_t token) {
    const float* wave = waves + token * head_size;
    const float* from = floats(x) + token * width;
    float* to = floats(y) + token * width;
    for (int64_t at = 0; at < turned; at += head_size) {
      each_vector(half, [&](Lanes lanes) {
        const Vec sine = lanes.load(wave) * Vec(direction);
        const Vec cosine = lanes.load(wave + half);
        const Vec first = lanes.load(from + at);
        const Vec second = lanes.load(from + at + half);
        lanes.store(to + at, first * cosine - second * sine);
        lanes.store(to + at + half, second * cosine + first * sine);
      });
    }
    std::memcpy(to + turned, from + turned, (width - turned) * sizeof(float));
  });
}
template void Rotate::run<kIsa>() const;

}  // namespace quadriga::job
