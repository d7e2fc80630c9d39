#pragma once

#include "quadriga/kernels/cpu.h"

namespace quadriga {

namespace cpu {

struct DropoutMask {
  const int32_t* keys = nullptr;  // [tokens]; null when nothing is dropped
  uint32_t site = 0;
  uint32_t threshold = 0;
  float scale = 1;
};

struct ApplyDropout {
  int64_t tokens, width;
  DropoutMask mask;
  const float* input;
  float* output;

  template <Isa>
  void run() const;
};

}  // namespace cpu

// One use of dropout. Element (token, column) is kept if the top 24 bits of
// draw(draw(site, keys[token]), column) reach probability x 2^24, so a token's mask is the same in
// any piece, on any device, in forward and in backward.
struct Dropout {
  static constexpr int kUnusedBits = 8;
  // In attention, the column is head x kColumnsPerHead + the attended position.
  static constexpr int64_t kColumnsPerHead = 1 << 22;

  at::Tensor keys;  // int32 [tokens]; undefined outside training
  uint32_t site = 0;
  double probability = 0;
  uint32_t piece_key = 0;  // on the host, for a vendor's kernel that draws its own mask

  bool active() const { return keys.defined() && probability > 0; }
  cpu::DropoutMask mask() const;

  // 0 or 1 / (1 - probability), [tokens, columns], for `columns` int32 [columns].
  at::Tensor plain_factors(const at::Tensor& columns) const;
};

// x [tokens, width]
at::Tensor dropout(const at::Tensor& x, const Dropout& use);

namespace plain {
at::Tensor dropout(const at::Tensor& x, const Dropout& use);
}

}  // namespace quadriga
