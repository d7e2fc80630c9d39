#include "quadriga/kernels/attention.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty_like.h>

#include <limits>

#include "quadriga/kernels/autograd.h"
#include "quadriga/kernels/run.h"

namespace quadriga {
namespace {

using Tiles = job::AttentionTiles;

// Up to here a GPU's own kernel is ahead of the vendor's, which take more launches and copies.
constexpr int64_t kLongestOwn = 512;

bool has_kernels(const AttentionInput& input, const AttentionForm& form) {
  if (input.source.defined() && !has_kernels_for(input.source)) return false;
  return cpu::has_kernels_for(input.queries) ||
         (gpu::has_kernels_for(input.queries) && form.head_size <= Tiles::kLargestHead &&
          form.head_size % Tiles::kHeadMultiple == 0 && !input.pair_bias.defined());
}

void run_on(const at::Tensor& queries, const job::Attention& job) {
  if (!gpu::has_kernels_for(queries)) return cpu::run(job);
  const auto size = static_cast<int>(job.form.head_size);
  const Tiles tiles(size, static_cast<int>(queries.element_size()), 32);
  const auto launch = [&](const char* function, int own_tiles, int64_t longest, int64_t heads) {
    run(job, queries,
        {.file = "attention",
         .function = function,
         .constants = {gpu::type_of(queries), size, tiles.passing, job.mask.keys != nullptr,
                       job.distance_bias != nullptr},
         .threads = tiles.threads(),
         .blocks = {job.sequences * ceil_div(longest, tiles.own), heads},
         .shared_bytes = tiles.bytes(own_tiles),
         .resident = size <= 64 ? 3 : 2});
  };
  if (job.dy == nullptr) return launch("attention_forward", 1, job.longest, job.form.heads);
  launch("attention_queries", 2, job.longest, job.form.heads);
  launch("attention_keys", 2, job.longest_key, job.form.key_heads);
}

}  // namespace

at::Tensor AttentionInput::keys_and_values(const AttentionForm& form) const {
  return source.defined() ? source : queries.narrow(1, form.width(), 2 * form.key_width());
}

// On a grid of [sequences, key heads, heads for each, queries, keys].
at::Tensor plain::attention(const AttentionInput& input, const AttentionForm& form,
                            const Dropout& dropout) {
  const Packing& packing = input.packing;
  const Packing& keyed = input.key_packing();
  const auto by_head = [&](const Packing& rows, const at::Tensor& x, int64_t last) {
    return rows.to_grid(x).unflatten(2, {form.key_heads, -1, last}).permute({0, 2, 3, 1, 4});
  };
  const std::vector<at::Tensor> halves = input.keys_and_values(form).chunk(2, 1);
  // Scores are fp32, since some models' exceed the range of fp16 and the precision of bf16.
  const at::ScalarType type = input.queries.scalar_type();
  const at::Tensor queries = input.queries.narrow(1, 0, form.width()).to(at::kFloat) * form.scale;
  at::Tensor scores = by_head(packing, queries, form.head_size)
                          .matmul(by_head(keyed, halves[0].to(at::kFloat), form.head_size).mT());

  const at::TensorOptions longs = packing.offsets.options();
  const at::Tensor distance =
      at::arange(keyed.longest, longs) - at::arange(packing.longest, longs).unsqueeze(1);
  if (input.distance_bias.defined()) {
    scores = scores + input.distance_bias.index_select(1, distance.flatten() + packing.longest - 1)
                          .view({form.key_heads, -1, packing.longest, packing.longest});
  }
  if (input.pair_bias.defined()) {
    scores = scores + by_head(packing, input.pair_bias.transpose(0, 1).flatten(1), packing.longest);
  }
  at::Tensor hidden = keyed.grid_mask().logical_not().view({-1, 1, 1, 1, keyed.longest});
  if (form.causal) hidden = hidden.logical_or(distance > 0);
  if (form.window > 0) hidden = hidden.logical_or(distance <= -form.window);
  // Finite, because a row of the grid that is no query may see no key.
  const double lowest = std::numeric_limits<float>::lowest();
  at::Tensor weights = scores.masked_fill(hidden, lowest).softmax(-1).to(type);

  if (dropout.active()) {
    const at::TensorOptions integers = dropout.keys.options();
    const at::Tensor columns =
        at::arange(form.heads, integers).unsqueeze(1) * job::DropoutMask::kColumnsPerHead +
        at::arange(keyed.longest, integers);
    const at::Tensor factors = dropout.plain_factors(columns.flatten()).to(type);
    weights = weights * by_head(packing, factors, keyed.longest);
  }
  const at::Tensor mixed = weights.matmul(by_head(keyed, halves[1], form.head_size));
  return packing.from_grid(mixed.permute({0, 3, 1, 2, 4})).flatten(1);
}

at::Tensor attention(const AttentionInput& input, const AttentionForm& form,
                     const Dropout& dropout) {
  const at::Tensor& queries = input.queries;
  const at::Tensor& bias = input.distance_bias;
  const bool has_own = has_kernels(input, form);
  if (vendor::takes(input, form, dropout) && (!has_own || input.packing.longest > kLongestOwn)) {
    return vendor::attention(input, form);
  }
  if (!has_own) return plain::attention(input, form, dropout);

  const bool cross = input.source.defined();
  const bool on_gpu = gpu::has_kernels_for(queries);
  const auto keys_in = [=](const at::Tensor& own, const at::Tensor& source) -> void* {
    if (cross) return data<void>(source);
    return static_cast<char*>(data<void>(own)) + form.width() * own.element_size();
  };
  const at::Tensor y = queries.new_empty({queries.size(0), form.width()});
  const at::Tensor statistics =
      on_gpu ? y.new_empty({y.size(0), form.heads, 2}, at::kFloat) : at::Tensor();
  job::Attention forward{form,
                         input.packing.sequences(),
                         input.packing.longest,
                         input.key_packing().longest,
                         data<int64_t>(input.packing.offsets),
                         data<int64_t>(input.key_packing().offsets),
                         dropout.mask(),
                         data<void>(queries),
                         keys_in(queries, input.source),
                         queries.size(1),
                         (cross ? input.source : queries).size(1),
                         data(bias),
                         bias.defined() ? bias.size(1) : 0,
                         data<void>(y),
                         data(statistics)};
  forward.pair_bias = data(input.pair_bias);
  run_on(queries, forward);

  // What the job points to. Only a GPU reads y again.
  const std::array kept{dropout.keys, statistics, on_gpu ? y.detach() : at::Tensor()};
  return with_backward(
      y, {queries, input.source, bias}, {}, [=, kept = kept](const at::Tensor& dy) {
        const at::Tensor dqueries = at::empty_like(queries);
        const at::Tensor dsource = cross ? at::empty_like(input.source) : at::Tensor();
        const at::Tensor dbias =
            bias.defined() && bias.requires_grad()
                ? bias.new_zeros({on_gpu ? 1 : forward.sequences, form.heads, forward.distances})
                : at::Tensor();
        job::Attention backward = forward;
        backward.dy = data<void>(dy);
        backward.dqueries = data<void>(dqueries);
        backward.dkeys = keys_in(dqueries, dsource);
        backward.dbias = data(dbias);
        run_on(queries, backward);
        if (!dbias.defined()) return std::vector{dqueries, dsource};
        return std::vector{dqueries, dsource, on_gpu ? dbias.squeeze(0) : dbias.sum(0)};
      });
}

}  // namespace quadriga
