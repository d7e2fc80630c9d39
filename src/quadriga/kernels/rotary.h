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

}  // namespace quadriga
