#include "quadriga/kernels/crf.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/where.h>

#include "quadriga/kernels/autograd.h"
#include "quadriga/kernels/run.h"

namespace quadriga {

at::Tensor plain::crf_loss(const at::Tensor& emissions, const at::Tensor& tags,
                           const Packing& words, const CrfScores& scores) {
  const at::Tensor& transitions = scores.transitions.value();
  const at::Tensor grid = words.to_grid(emissions);  // [sentences, longest, labels]
  const at::Tensor own_tags = tags.clamp_min(0);     // filler has none
  const at::Tensor path = words.to_grid(own_tags);
  const at::Tensor real = words.grid_mask();

  const at::Tensor moves = path.slice(1, 0, -1) * transitions.size(0) + path.slice(1, 1);
  const at::Tensor last = own_tags.index_select(0, words.offsets.slice(0, 1) - 1);
  at::Tensor loss = -scores.start.value().index_select(0, path.select(1, 0)) -
                    (transitions.take(moves) * real.slice(1, 1)).sum(1) -
                    scores.end.value().index_select(0, last);

  // Emissions are taken relative to the gold tag's, and alpha relative to its peak. Both would
  // otherwise grow with the sentence, and take fp32's digits with them.
  const std::vector<at::Tensor> columns = (grid - grid.gather(2, path.unsqueeze(2))).unbind(1);
  at::Tensor alpha = scores.start.value() + columns[0];
  for (int64_t word = 1; word < words.longest; ++word) {
    const at::Tensor peak = alpha.detach().amax(1);
    loss = loss + peak;
    alpha = alpha - peak.unsqueeze(1);
    const at::Tensor next = (alpha.unsqueeze(2) + transitions).logsumexp(1) + columns[word];
    alpha = at::where(real.select(1, word).unsqueeze(1), next, alpha);
  }
  return (loss + (alpha + scores.end.value()).logsumexp(1)) * words.offsets.diff().gt(0);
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
