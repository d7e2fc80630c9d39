#include <cstring>

#include "quadriga/kernels/rotary.h"
#include "quadriga/kernels/vector.h"

namespace quadriga::cpu {

template <Isa>
void Rotate::run() const {
  const int64_t half = head_size / 2;
  const int64_t turned = heads * head_size;
  parallel_rows(tokens, [&](int64_t, int64_t token) {
    const float* wave = waves + token * head_size;
    const int64_t row = token * width;
    for (int64_t at = row; at < row + turned; at += head_size) {
      each_vector(half, [&](Lanes lanes) {
        const Vec sine = lanes.load(wave) * Vec(direction);
        const Vec cosine = lanes.load(wave + half);
        const Vec first = lanes.load(x + at);
        const Vec second = lanes.load(x + at + half);
        lanes.store(y + at, first * cosine - second * sine);
        lanes.store(y + at + half, second * cosine + first * sine);
      });
    }
    std::memcpy(y + row + turned, x + row + turned, (width - turned) * sizeof(float));
  });
}
template void Rotate::run<kIsa>() const;

}  // namespace quadriga::cpu
