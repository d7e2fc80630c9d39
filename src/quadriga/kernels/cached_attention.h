#pragma once

#include "quadriga/kernels/attention.h"

namespace quadriga {

// The entries of a key-value cache that each row attends to, oldest first. Beams name the entries
// of their common past, so nothing in a cache is ever copied or moved.
struct History {
  at::Tensor entries;  // int64 [rows, longest]; anything valid past a row's length
  at::Tensor lengths;  // int64 [rows]

  static History from(const Value& value) {
    return {value.tensor("entries"), value.tensor("lengths")};
  }
  Value value() const { return Value::Map{{"entries", entries}, {"lengths", lengths}}; }
};

// Writes `rows` after the `used` entries of `cache`, which is undefined at first. Returns it, or a
// larger one.
at::Tensor with_entries(at::Tensor cache, int64_t used, const at::Tensor& rows);

// A step of generation, which has no backward. Each row of `queries` starts with one query, and
// `cache` is [entries, 2 x key_width]. Under a window or a `distance_bias` (as in AttentionInput),
// a query's own key is the last of its history.
at::Tensor cached_attention(const at::Tensor& queries, const at::Tensor& cache,
                            const History& history, const AttentionForm& form,
                            const at::Tensor& distance_bias = {});

namespace plain {
at::Tensor cached_attention(const at::Tensor& queries, const at::Tensor& cache,
                            const History& history, const AttentionForm& form,
                            const at::Tensor& distance_bias = {});
}

}  // namespace quadriga
