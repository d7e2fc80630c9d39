#pragma once

#include "quadriga/kernels/cpu.h"

namespace quadriga {

// Rotary positions on the first `heads` heads of x [tokens, width]; other columns pass. Element i
// of a head turns with element i + head_size / 2. `waves` is fp32 [tokens, head_size]: the sines of
// those pairs' angles, then their cosines.
at::Tensor rotate(const at::Tensor& x, const at::Tensor& waves, int64_t heads);

namespace plain {
at::Tensor rotate(const at::Tensor& x, const at::Tensor& waves, int64_t heads);
}

namespace cpu {

struct Rotate {
  int64_t tokens, width, heads, head_size;
  float direction;  // -1 turns back, which is also the gradient
  const float *x, *waves;
  float* y;

  template <Isa>
  void run() const;
};

}  // namespace cpu
}  // namespace quadriga
