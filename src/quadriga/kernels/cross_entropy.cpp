#include "quadriga/kernels/cross_entropy.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/stack.h>

#include "quadriga/data/filler.h"
#include "quadriga/device/lazy.h"
#include "quadriga/kernels/autograd.h"
#include "quadriga/kernels/linear.h"
#include "quadriga/kernels/rows.h"
#include "quadriga/kernels/run.h"

namespace quadriga {
namespace {

// Each chunk reads the weight twice and its gradient once, which fewer rows would not pay for.
constexpr int64_t kFewestChunkRows = 256;
// Tensor cores want each row of logits to start on a boundary, whatever the vocabulary.
constexpr int64_t kRowMultiple = 64;

void plain_row_losses(const at::Tensor& logits, const at::Tensor& targets,
                      const VocabularyLoss& loss, double slope, const at::Tensor& results) {
  if (loss.bias.defined()) logits.add_(loss.bias);
  const at::Tensor all = logits.log_softmax(1);
  const at::Tensor counts = targets.ne(kFillerLabel).unsqueeze(1).to(at::kFloat);
  const at::Tensor places = targets.clamp_min(0).unsqueeze(1);
  const at::Tensor right = all.gather(1, places).squeeze(1);
  results.copy_(at::stack({right * (loss.smoothing - 1) - all.mean(1) * loss.smoothing, right}, 1) *
                counts);
  if (slope == 0) return;
  all.exp_().sub_(loss.smoothing / static_cast<double>(all.size(1)));
  logits.copy_(all.scatter_(1, places, all.gather(1, places) - (1 - loss.smoothing))
                   .mul_(counts * lazy::varying(slope, counts)));
}

// `logits` is the start of `buffer`.
void row_losses(const at::Tensor& logits, const at::Tensor& buffer, const at::Tensor& targets,
                const VocabularyLoss& loss, double slope, const at::Tensor& results) {
  if (!has_kernels_for(buffer)) return plain_row_losses(logits, targets, loss, slope, results);
  constexpr int kThreads = 512;
  run(job::RowLosses{logits.size(0), logits.size(1), buffer.size(1),
                     static_cast<float>(loss.smoothing), static_cast<float>(slope),
                     data<int64_t>(targets), data(loss.bias), data<void>(buffer), data(results)},
      buffer,
      {.file = "cross_entropy",
       .function = "row_losses",
       .constants = {static_cast<int>(16 / buffer.element_size()), kThreads, gpu::type_of(buffer)},
       .threads = kThreads,
       .blocks = {logits.size(0), 1}});
}

}  // namespace

TokenLosses projected_cross_entropy(const at::Tensor& hidden, const at::Tensor& targets,
                                    const VocabularyLoss& loss, std::optional<double> slope) {
  Parameter& weight = loss.weight;
  const at::Tensor table = weight.operand().detach();
  const at::Tensor rows = converted(hidden.detach(), table.scalar_type());
  const int64_t tokens = hidden.size(0);
  const int64_t vocabulary = table.size(0);
  const bool on_gpu = gpu::has_kernels_for(table);
  const int64_t most =
      std::max(loss.chunk_elements * (on_gpu ? 4 : 1) / vocabulary, kFewestChunkRows);
  const int64_t chunk = ceil_div(tokens, std::max<int64_t>(ceil_div(tokens, most), 1));

  const at::Tensor buffer =
      on_gpu ? table.new_empty({chunk, ceil_div(vocabulary, kRowMultiple) * kRowMultiple})
             : table.new_empty({chunk, vocabulary}, at::kFloat);
  const at::Tensor results = buffer.new_empty({tokens, 2}, at::kFloat);
  const at::Tensor dhidden =
      slope && hidden.requires_grad() ? at::empty_like(hidden) : at::Tensor();
  for (int64_t first = 0; first < tokens; first += chunk) {
    const int64_t count = std::min(chunk, tokens - first);
    const auto part = [&](const at::Tensor& all) { return all.narrow(0, first, count); };
    const at::Tensor logits = buffer.narrow(0, 0, count).narrow(1, 0, vocabulary);
    multiply(logits, part(rows), table.t());
    row_losses(logits, buffer, part(targets), loss, slope.value_or(0), part(results));
    if (!slope) continue;
    const at::Tensor dlogits = logits.to(table.scalar_type());
    if (dhidden.defined()) multiply(part(dhidden), dlogits, table);
    if (weight.trained()) {
      multiply(weight.gradient(), dlogits.t(), part(rows), weight.begin_gradient());
    }
  }
  at::Tensor sum = results.select(1, 0).sum(at::kDouble);
  if (dhidden.defined()) {
    sum = with_backward(sum, {hidden}, {},
                        [dhidden](const at::Tensor&) { return std::vector{dhidden}; });
  }
  return {sum, results.select(1, 1).contiguous()};
}

}  // namespace quadriga
