#include "quadriga/kernels/cross_entropy.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/stack.h>

#include "quadriga/kernels/autograd.h"
#include "quadriga/kernels/linear.h"

namespace quadriga {
namespace {

// Each chunk reads the weight twice and its gradient once, which fewer rows would not pay for.
constexpr int64_t kFewestChunkRows = 256;

void plain_row_losses(const at::Tensor& logits, const at::Tensor& targets,
                      const VocabularyLoss& loss, double slope, const at::Tensor& results) {
  if (loss.bias.defined()) logits.add_(loss.bias);
  const at::Tensor all = logits.log_softmax(1);
  const at::Tensor places = targets.unsqueeze(1);
  const at::Tensor right = all.gather(1, places).squeeze(1);
  results.copy_(at::stack({right * (loss.smoothing - 1) - all.mean(1) * loss.smoothing, right}, 1));
  if (slope == 0) return;
  all.exp_().sub_(loss.smoothing / static_cast<double>(all.size(1)));
  logits.copy_(all.scatter_(1, places, all.gather(1, places) - (1 - loss.smoothing)).mul_(slope));
}

void row_losses(const at::Tensor& logits, const at::Tensor& targets, const VocabularyLoss& loss,
                double slope, const at::Tensor& results) {
  using cpu::data;
  if (!cpu::has_kernels_for(logits)) return plain_row_losses(logits, targets, loss, slope, results);
  cpu::run(cpu::RowLosses{logits.size(0), logits.size(1), static_cast<float>(loss.smoothing),
                          static_cast<float>(slope), data<int64_t>(targets), data(loss.bias),
                          data(logits), data(results)});
}

}  // namespace

TokenLosses projected_cross_entropy(const at::Tensor& hidden, const at::Tensor& targets,
                                    const VocabularyLoss& loss, std::optional<double> slope) {
  Parameter& weight = loss.weight;
  const at::Tensor table = weight.value().detach().to(weight.operand_type());
  const at::Tensor rows = hidden.detach().to(weight.operand_type());
  const int64_t tokens = hidden.size(0);
  const int64_t most = std::max(loss.chunk_elements / table.size(0), kFewestChunkRows);
  const int64_t chunk = cpu::ceil_div(tokens, cpu::ceil_div(tokens, most));

  const at::Tensor buffer = hidden.new_empty({chunk, table.size(0)}, at::kFloat);
  const at::Tensor results = buffer.new_empty({tokens, 2});
  const at::Tensor dhidden =
      slope && hidden.requires_grad() ? at::empty_like(hidden) : at::Tensor();
  for (int64_t first = 0; first < tokens; first += chunk) {
    const int64_t count = std::min(chunk, tokens - first);
    const auto part = [&](const at::Tensor& all) { return all.narrow(0, first, count); };
    const at::Tensor logits = buffer.narrow(0, 0, count);
    multiply(logits, part(rows), table.t());
    row_losses(logits, part(targets), loss, slope.value_or(0), part(results));
    if (!slope) continue;
    const at::Tensor dlogits = logits.to(table.scalar_type());
    if (dhidden.defined()) multiply(part(dhidden), dlogits, table);
    if (weight.trained()) {
      multiply(weight.gradient(), dlogits.t(), part(rows), weight.begin_gradient());
    }
  }
  at::Tensor sum = results.select(1, 0).sum(at::kDouble);
  if (dhidden.defined()) {
    sum =
        with_backward(sum, {hidden}, [dhidden](const at::Tensor&) { return std::vector{dhidden}; });
  }
  return {sum, results.select(1, 1).contiguous()};
}

}  // namespace quadriga
