#pragma once

#include "quadriga/kernels/cpu.h"

namespace quadriga {

// One use of dropout. A token's mask is the same in any piece, on any device, in forward and in
// backward: see job::DropoutMask.
struct Dropout {
  at::Tensor keys;  // int32 [tokens]; undefined outside training
  uint32_t site = 0;
  double probability = 0;

  bool active() const { return keys.defined() && probability > 0; }
  job::DropoutMask mask() const;

  // 0 or 1 / (1 - probability), [tokens, columns], for `columns` int32 [columns].
  at::Tensor plain_factors(const at::Tensor& columns) const;
};

// x [tokens, width]
at::Tensor dropout(const at::Tensor& x, const Dropout& use);

namespace plain {
at::Tensor dropout(const at::Tensor& x, const Dropout& use);
}

}  // namespace quadriga
