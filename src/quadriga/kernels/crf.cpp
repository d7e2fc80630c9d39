#include "quadriga/kernels/crf.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/where.h>

#include <bit>

#include "quadriga/device/lazy.h"
#include "quadriga/kernels/autograd.h"
#include "quadriga/kernels/run.h"

namespace quadriga {
namespace {

// The matrix product, on logarithms.
at::Tensor log_product(const at::Tensor& a, const at::Tensor& b) {
  const double least = a.scalar_type() == at::kFloat ? 1e-30 : 1e-300;
  const at::Tensor rows = a.detach().amax(-1, true), columns = b.detach().amax(-2, true);
  return (a - rows).exp().matmul((b - columns).exp()).clamp_min(least).log() + rows + columns;
}

// spans [sentences, longest, from, to] sum the paths through one word each, and the result those
// through a sentence's `real` words. Neighbours are joined in pairs, so that the operations are
// few: a compiler would have to unroll a loop over the words.
at::Tensor joined(at::Tensor spans, at::Tensor real) {
  const int64_t longest = spans.size(1);
  const int64_t more = static_cast<int64_t>(std::bit_ceil<uint64_t>(longest)) - longest;
  spans = at::constant_pad_nd(spans, {0, 0, 0, 0, 0, more});
  real = at::constant_pad_nd(real, {0, more}).unsqueeze(2).unsqueeze(3);
  while (spans.size(1) > 1) {
    const std::vector<at::Tensor> pair = spans.unflatten(1, {-1, 2}).unbind(2);
    const std::vector<at::Tensor> has = real.unflatten(1, {-1, 2}).unbind(2);
    spans = at::where(has[1], log_product(pair[0], pair[1]), pair[0]);
    real = has[0];
  }
  return spans.squeeze(1);
}

}  // namespace

at::Tensor plain::crf_loss(const at::Tensor& emissions, const at::Tensor& tags,
                           const Packing& words, const CrfScores& scores) {
  const at::Tensor& transitions = scores.transitions.value();
  const at::Tensor grid = words.to_grid(emissions);  // [sentences, longest, labels]
  const at::Tensor own_tags = tags.clamp_min(0);     // filler has none
  const at::Tensor path = words.to_grid(own_tags);
  const at::Tensor real = words.grid_mask();

  const at::Tensor moves = path.slice(1, 0, -1) * transitions.size(0) + path.slice(1, 1);
  const at::Tensor last = own_tags.index_select(0, words.offsets.slice(0, 1) - 1);
  const at::Tensor loss = -scores.start.value().index_select(0, path.select(1, 0)) -
                          (transitions.take(moves) * real.slice(1, 1)).sum(1) -
                          scores.end.value().index_select(0, last);

  // Emissions are taken relative to the gold tag's. The sums would otherwise grow with the
  // sentence, and take fp32's digits with them. A TPU has no fp64 to speak of.
  const at::ScalarType type = lazy::has(grid.device()) ? at::kFloat : at::kDouble;
  const at::Tensor relative = (grid - grid.gather(2, path.unsqueeze(2))).to(type).unsqueeze(2);
  const at::Tensor is_first = at::arange(words.longest, tags.options()).eq(0).view({-1, 1, 1});
  const at::Tensor spans = relative + at::where(is_first, scores.start.value(), transitions);
  const at::Tensor all = (joined(spans, real).select(1, 0) + scores.end.value()).logsumexp(1);
  return (all + loss).to(at::kFloat) * words.offsets.diff().gt(0);
}

at::Tensor crf_loss(const at::Tensor& emissions, const at::Tensor& tags, const Packing& words,
                    const CrfScores& scores) {
  if (!has_kernels_for(emissions)) return plain::crf_loss(emissions, tags, words, scores);
  const int64_t labels = emissions.size(1);
  const int64_t sentences = words.sequences();
  const at::Tensor transitions = scores.transitions.value().detach();
  const at::Tensor peak_move = transitions.amax({0, 1});
  const at::Tensor moves = transitions.to(at::kDouble).sub_(peak_move).exp_();
  const at::Tensor room = moves.new_empty({2 * (emissions.size(0) + sentences), labels});
  const auto describe = [=] {
    return job::CrfLoss{sentences,
                        labels,
                        data<int64_t>(words.offsets),
                        data<int64_t>(tags),
                        data(emissions),
                        data(scores.start.value()),
                        data(scores.transitions.value()),
                        data(scores.end.value()),
                        data<double>(moves),
                        data(peak_move),
                        data<double>(room)};
  };
  constexpr int kWarp = 32;
  const gpu::Launch launch{"crf", "crf_loss", {kWarp}, kWarp, {sentences, 1}};
  const at::Tensor losses = emissions.new_empty({sentences});
  job::CrfLoss forward = describe();
  forward.losses = data(losses);
  run(forward, emissions, launch);

  const std::array parameters{&scores.start, &scores.transitions, &scores.end};
  return with_backward(losses, {emissions}, parameters, [=](const at::Tensor& dlosses) {
    const at::Tensor demissions = at::empty_like(emissions);
    const int64_t chunks = gpu::has_kernels_for(emissions) ? 1 : cpu::chunks_of(sentences);
    const at::Tensor sums = moves.new_zeros({chunks, labels + 2, labels});
    job::CrfLoss backward = describe();
    backward.dlosses = data(dlosses);
    backward.demissions = data(demissions);
    backward.sums = data<double>(sums);
    run(backward, emissions, launch);
    const at::Tensor totals = sums.sum(0).to(at::kFloat);
    scores.transitions.add_gradient(totals.narrow(0, 0, labels));
    scores.start.add_gradient(totals.select(0, labels));
    scores.end.add_gradient(totals.select(0, labels + 1));
    return std::vector{demissions};
  });
}

}  // namespace quadriga
