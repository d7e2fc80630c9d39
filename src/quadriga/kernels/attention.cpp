#include "quadriga/kernels/attention.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty_like.h>

#include <limits>

#include "quadriga/kernels/autograd.h"

namespace quadriga {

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
  at::Tensor hidden = keyed.grid_mask().logical_not().view({-1, 1, 1, 1, keyed.longest});
  if (form.causal) hidden = hidden.logical_or(distance > 0);
  if (form.window > 0) hidden = hidden.logical_or(distance <= -form.window);
  // Finite, because a row of the grid that is no query may see no key.
  const double lowest = std::numeric_limits<float>::lowest();
  at::Tensor weights = scores.masked_fill(hidden, lowest).softmax(-1).to(type);

  if (dropout.active()) {
    const at::TensorOptions integers = dropout.keys.options();
    const at::Tensor columns =
        at::arange(form.heads, integers).unsqueeze(1) * Dropout::kColumnsPerHead +
        at::arange(keyed.longest, integers);
    const at::Tensor factors = dropout.plain_factors(columns.flatten()).to(type);
    weights = weights * by_head(packing, factors, keyed.longest);
  }
  const at::Tensor mixed = weights.matmul(by_head(keyed, halves[1], form.head_size));
  return packing.from_grid(mixed.permute({0, 3, 1, 2, 4})).flatten(1);
}

at::Tensor attention(const AttentionInput& input, const AttentionForm& form,
                     const Dropout& dropout) {
  using cpu::data;
  const at::Tensor& queries = input.queries;
  const at::Tensor& bias = input.distance_bias;
  if (acts_as(queries) == c10::kCUDA) return vendor::attention(input, form, dropout);
  if (!cpu::has_kernels_for(queries)) return plain::attention(input, form, dropout);
  const bool cross = input.source.defined();
  const auto keys_in = [=](const at::Tensor& own, const at::Tensor& source) {
    return cross ? data(source) : data(own) + form.width();
  };
  const auto job = [=] {
    return cpu::Attention{form,
                          input.packing.sequences(),
                          data<int64_t>(input.packing.offsets),
                          data<int64_t>(input.key_packing().offsets),
                          dropout.mask(),
                          data(queries),
                          keys_in(queries, input.source),
                          queries.size(1),
                          (cross ? input.source : queries).size(1),
                          data(bias),
                          bias.defined() ? bias.size(1) : 0};
  };
  const at::Tensor y = queries.new_empty({queries.size(0), form.width()});
  cpu::Attention forward = job();
  forward.y = data(y);
  cpu::run(forward);

  return with_backward(y, {queries, input.source, bias}, [=](const at::Tensor& dy) {
    cpu::Attention backward = job();
    const at::Tensor dqueries = at::empty_like(queries);
    const at::Tensor dsource = cross ? at::empty_like(input.source) : at::Tensor();
    const at::Tensor dbias =
        bias.defined() && bias.requires_grad()
            ? bias.new_zeros({backward.sequences, form.heads, backward.distances})
            : at::Tensor();
    backward.dy = data(dy);
    backward.dqueries = data(dqueries);
    backward.dkeys = keys_in(dqueries, dsource);
    backward.dbias = data(dbias);
    cpu::run(backward);
    return std::vector{dqueries, dsource, dbias.defined() ? dbias.sum(0) : dbias};
  });
}

}  // namespace quadriga
