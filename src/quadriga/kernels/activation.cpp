#include "quadriga/kernels/activation.h"

#include <ATen/ops/empty_like.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/silu.h>

#include "quadriga/kernels/autograd.h"
#include "quadriga/kernels/column_sums.h"
#include "quadriga/kernels/run.h"

namespace quadriga {
namespace {

at::Tensor apply(Activation function, const at::Tensor& x) {
  if (function == Activation::kRelu) return x.relu();
  if (function == Activation::kSilu) return at::silu(x);
  return at::gelu(x, function == Activation::kGeluTanh ? "tanh" : "none");
}

void run_on(const at::Tensor& x, const job::Activate& job) {
  const gpu::Columns columns(job.width, x.scalar_type());
  run(job, x,
      {.file = "activation",
       .function = "activate",
       .constants = {columns.count, columns.threads, gpu::type_of(x),
                     static_cast<int>(job.function), job.gated ? 2 : 1, job.dy != nullptr},
       .threads = columns.threads,
       .blocks = {ceil_div(job.tokens, job.chunks.chunk_rows), columns.blocks}});
}

}  // namespace

at::Tensor plain::activate(const at::Tensor& x, const Activate& how) {
  const at::Tensor sum = how.bias != nullptr ? x.add(how.bias->value().to(x.scalar_type())) : x;
  if (!how.gated) return plain::dropout(apply(how.function, sum), how.dropout);
  const std::vector<at::Tensor> halves = sum.chunk(2, 1);
  return plain::dropout(apply(how.function, halves[0]).mul(halves[1]), how.dropout);
}

at::Tensor activate(const at::Tensor& x, const Activate& how) {
  if (!has_kernels_for(x)) return plain::activate(x, how);
  const int64_t width = x.size(1) / (how.gated ? 2 : 1);
  // Not kept for backward, by when the bias may have been gathered again.
  const auto job_for = [=](const at::Tensor& result) {
    return job::Activate{x.size(0),
                         width,
                         how.function,
                         how.gated,
                         how.dropout.mask(),
                         data<void>(x),
                         data(value_of(how.bias)),
                         data<void>(result)};
  };
  const at::Tensor y = x.new_empty({x.size(0), width});
  job::Activate forward = job_for(y);
  forward.chunks = ColumnSums(x, {}).for_job();
  run_on(x, forward);

  return with_backward(y, {x}, {how.bias}, [job_for, x, bias = how.bias](const at::Tensor& dy) {
    const at::Tensor dx = at::empty_like(x);
    const ColumnSums sums(x, {bias});
    job::Activate backward = job_for(dx);
    backward.dy = data<void>(dy);
    backward.chunks = sums.for_job();
    run_on(x, backward);
    sums.add_to_gradients();
    return std::vector{dx};
  });
}

}  // namespace quadriga
