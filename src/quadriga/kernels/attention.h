#pragma once

#include "quadriga/data/packing.h"
#include "quadriga/kernels/dropout.h"

namespace quadriga {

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
  // A constant that is added to self-attention's scores: fp32 [heads, tokens, longest], by the
  // query's row and the key's position. Optional. With it a GPU runs the plain twin.
  at::Tensor pair_bias;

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

// ATen's variable-length kernels for GPUs. They have no bias, and their dropout is not ours.
namespace vendor {
// Off until it is known that the card has flash attention.
void allow_flash_attention(bool allowed);

bool takes(const AttentionInput& input, const AttentionForm& form, const Dropout& dropout);
at::Tensor attention(const AttentionInput& input, const AttentionForm& form);
}  // namespace vendor

}  // namespace quadriga
