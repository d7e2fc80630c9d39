#include "quadriga/kernels/cached_attention.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>

#include <bit>
#include <limits>

#include "quadriga/device/lazy.h"
#include "quadriga/kernels/run.h"

namespace quadriga {

// On a lazy device the size is one of few, and the place is an input. Later rows overwrite filler.
at::Tensor with_entries(at::Tensor cache, int64_t used, const at::Tensor& rows) {
  constexpr uint64_t kLeastLazy = 1024;
  const bool is_lazy = lazy::has(rows.device());
  const int64_t needed = used + rows.size(0);
  if (used == 0 || cache.size(0) < needed) {
    const auto fixed = static_cast<int64_t>(std::bit_ceil(std::max<uint64_t>(needed, kLeastLazy)));
    const at::Tensor larger = is_lazy ? rows.new_zeros({fixed, rows.size(1)})
                                      : rows.new_empty({needed * 3 / 2, rows.size(1)});
    if (used > 0) larger.slice(0, 0, cache.size(0)).copy_(cache);
    cache = larger;
  }
  if (is_lazy) {
    const at::Tensor places = at::arange(rows.size(0), rows.options().dtype(at::kLong));
    return cache.index_copy_(0, places + lazy::varying(static_cast<double>(used), places), rows);
  }
  cache.narrow(0, used, rows.size(0)).copy_(rows);
  return cache;
}

// On a grid of [rows, key heads, heads for each, keys].
at::Tensor plain::cached_attention(const at::Tensor& queries, const at::Tensor& cache,
                                   const History& history, const AttentionForm& form,
                                   const at::Tensor& distance_bias) {
  const int64_t rows = queries.size(0);
  const int64_t longest = history.entries.size(1);
  const std::vector<at::Tensor> halves = cache.index_select(0, history.entries.flatten())
                                             .view({rows, longest, 2, form.key_heads, -1})
                                             .permute({2, 0, 3, 1, 4})
                                             .unbind();
  const at::Tensor grouped =
      queries.narrow(1, 0, form.width()).unflatten(1, {form.key_heads, -1, form.head_size});
  at::Tensor scores = (grouped.to(at::kFloat) * form.scale).matmul(halves[0].to(at::kFloat).mT());

  const at::Tensor distance =
      at::arange(longest, history.lengths.options()) - history.lengths.unsqueeze(1) + 1;
  if (distance_bias.defined()) {
    const at::Tensor places = distance.clamp_max(0).flatten() + distance_bias.size(1) / 2;
    scores = scores + distance_bias.index_select(1, places)
                          .view({form.key_heads, -1, rows, longest})
                          .permute({2, 0, 1, 3});
  }
  at::Tensor hidden = distance > 0;
  if (form.window > 0) hidden = hidden.logical_or(distance <= -form.window);
  const at::Tensor weights =
      scores.masked_fill(hidden.view({rows, 1, 1, -1}), -std::numeric_limits<double>::infinity())
          .softmax(-1);
  return weights.to(cache.scalar_type()).matmul(halves[1]).flatten(1);
}

at::Tensor cached_attention(const at::Tensor& queries, const at::Tensor& cache,
                            const History& history, const AttentionForm& form,
                            const at::Tensor& distance_bias) {
  if (!has_kernels_for(queries)) {
    return plain::cached_attention(queries, cache, history, form, distance_bias);
  }
  at::Tensor y = queries.new_empty({queries.size(0), form.width()});
  constexpr int kThreads = 256;
  const auto size = static_cast<int>(form.head_size);
  run(job::CachedAttention{form, queries.size(0), history.entries.size(1), queries.size(1),
                           distance_bias.defined() ? distance_bias.size(1) : 0,
                           data<int64_t>(history.entries), data<int64_t>(history.lengths),
                           data<void>(queries), data<void>(cache), data(distance_bias),
                           data<void>(y)},
      queries,
      {.file = "cached_attention",
       .function = "cached_attention",
       .constants = {gpu::type_of(queries), size, kThreads},
       .threads = kThreads,
       .blocks = {queries.size(0), form.heads},
       .shared_bytes = 4 * kThreads * static_cast<int>(ceil_div(size, 32))});
  return y;
}

}  // namespace quadriga
