#pragma once

#include "quadriga/data/packing.h"
#include "quadriga/kernels/dropout.h"

namespace quadriga {

struct AttentionForm {
  int64_t heads = 0;
  int64_t key_heads = 0;  // each serves heads / key_heads neighbouring heads
  int64_t head_size = 0;
  double scale = 1;     // on the scores
  bool causal = false;  // a query sees no later key
  int64_t window = 0;   // if positive, a causal query sees this many keys, its own included

  constexpr int64_t width() const { return heads * head_size; }
  constexpr int64_t key_width() const { return key_heads * head_size; }
};

struct AttentionInput {
  // [tokens, width], followed in self-attention by the keys and values, [tokens, 2 x key_width].
  at::Tensor queries;
  Packing packing;
  // Added to self-attention's scores: fp32 [heads, 2 x longest - 1], by the key's position less
  // the query's, with 0 in the middle. Optional.
  at::Tensor distance_bias;
  // For cross-attention: [source tokens, 2 x key_width], with a source for each sequence.
  at::Tensor source;
  Packing source_packing;

  const Packing& key_packing() const { return source.defined() ? source_packing : packing; }
  at::Tensor keys_and_values(const AttentionForm& form) const;
};

// Dot-product attention within each sequence, with dropout on the weights: [tokens, width].
at::Tensor attention(const AttentionInput& input, const AttentionForm& form,
                     const Dropout& dropout);

namespace plain {
at::Tensor attention(const AttentionInput& input, const AttentionForm& form,
                     const Dropout& dropout);
}

// ATen's variable-length kernels for GPUs, or the twin where neither fits.
namespace vendor {
// Off until it is known that the card has flash attention. Its dropout draws its own mask, which
// depends on the piece.
void allow_flash_attention(bool allowed);

at::Tensor attention(const AttentionInput& input, const AttentionForm& form,
                     const Dropout& dropout);
}  // namespace vendor

namespace cpu {

// Forward, or with `dy` backward, which computes the weights again, so that nothing that grows with
// the square of a length is kept. Gradients are laid out as what they belong to.
struct Attention {
  AttentionForm form;
  int64_t sequences;
  const int64_t *query_offsets, *key_offsets;
  DropoutMask mask;
  const float *queries, *keys;  // a row's values follow its keys
  int64_t query_stride, key_stride;
  const float* distance_bias;  // or null
  int64_t distances;
  float* y = nullptr;
  const float* dy = nullptr;
  float* dqueries = nullptr;
  float* dkeys = nullptr;
  float* dbias = nullptr;  // [sequences, heads, distances], zeroed; or null

  template <Isa>
  void run() const;
};

}  // namespace cpu
}  // namespace quadriga
