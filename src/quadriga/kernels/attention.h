#pragma once

#include "quadriga/data/packing.h"
#include "quadriga/kernels/dropout.h"

namespace quadriga {

// Scaled dot-product attention within each sequence, with dropout on the weights.
// qkv [tokens, 3 x width] holds queries, keys and values side by side. Returns [tokens, width].
at::Tensor self_attention(const at::Tensor& qkv, const Packing& packing, int64_t heads,
                          const Dropout& dropout);

namespace plain {
at::Tensor self_attention(const at::Tensor& qkv, const Packing& packing, int64_t heads,
                          const Dropout& dropout);
}

// ATen's variable-length kernels for GPUs, or the twin where neither fits.
namespace vendor {
// Off until it is known that the card has flash attention. Its dropout draws its own mask, which
// depends on the piece.
void allow_flash_attention(bool allowed);

at::Tensor self_attention(const at::Tensor& qkv, const Packing& packing, int64_t heads,
                          const Dropout& dropout);
}  // namespace vendor

namespace cpu {

// Forward, or with `dy` backward, where `result` is the gradient of qkv. Backward computes the
// weights again, so nothing that grows with the square of a length is kept.
struct Attention {
  int64_t sequences, heads, head_size;
  const int64_t* offsets;
  DropoutMask mask;
  const float* qkv;
  float* result;
  const float* dy = nullptr;

  template <Isa>
  void run() const;
};

}  // namespace cpu
}  // namespace quadriga
