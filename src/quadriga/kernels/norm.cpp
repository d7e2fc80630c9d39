#include "quadriga/kernels/norm.h"

#include <ATen/ops/empty_like.h>
#include <ATen/ops/layer_norm.h>

#include "quadriga/kernels/autograd.h"
#include "quadriga/kernels/column_sums.h"
#include "quadriga/kernels/rows.h"
#include "quadriga/kernels/run.h"

namespace quadriga {
namespace {

bool has_kernels(const at::Tensor& x, const at::Tensor& skip) {
  return has_kernels_for(x) &&
         (!skip.defined() || (has_kernels_for(skip) && skip.scalar_type() == at::kFloat));
}

// A block for each row, or in backward for each chunk of rows.
gpu::Launch launch_of(const char* function, int64_t blocks, const at::Tensor& x,
                      const at::Tensor& kept, const at::Tensor& y) {
  constexpr int kMostThreads = 512;
  const auto width = static_cast<int>(x.size(1));
  const gpu::Columns columns(width, at::kFloat, kMostThreads);
  return {.file = "norm",
          .function = function,
          .constants = {width, columns.count, columns.threads, gpu::type_of(x), gpu::type_of(kept),
                        gpu::type_of(y)},
          .threads = columns.threads,
          .blocks = {blocks, 1}};
}

}  // namespace

at::Tensor plain::residual_sum(const at::Tensor& x, const Residual& residual) {
  at::Tensor sum = residual.bias != nullptr ? x.add(residual.bias->value()) : x.to(at::kFloat);
  sum = plain::dropout(sum, residual.dropout);
  return residual.skip.defined() ? sum.add(residual.skip) : sum;
}

at::Tensor plain::residual_norm(const at::Tensor& x, const Residual& residual,
                                const Normalise& norm) {
  const at::Tensor sum = plain::residual_sum(x, residual);
  if (norm.shift == nullptr) {
    return sum.mul(sum.square().mean(1, true).add(norm.epsilon).rsqrt()).mul(norm.gain.value());
  }
  return at::layer_norm(sum, {x.size(1)}, norm.gain.value(), norm.shift->value(), norm.epsilon);
}

at::Tensor residual_sum(const at::Tensor& x, const Residual& residual) {
  if (!has_kernels(x, residual.skip)) return plain::residual_sum(x, residual);
  Parameter* const bias = residual.bias;
  const at::Tensor y = at::empty_like(x, at::kFloat);
  run(job::NormForward{x.size(0), x.size(1), 0, residual.dropout.mask(), data<void>(x),
                       data(value_of(bias)), data(residual.skip), nullptr, nullptr, data(y)},
      x, launch_of("norm_forward", x.size(0), x, y, y));
  return with_backward(
      y, {x, residual.skip}, {bias},
      [bias, type = x.scalar_type(), use = residual.dropout](const at::Tensor& dy) {
        return std::vector{copy_rows(dy, type, use, bias), dy};
      });
}

at::Tensor residual_norm(const at::Tensor& x, const Residual& residual, const Normalise& norm,
                         at::ScalarType enough) {
  if (!has_kernels(x, residual.skip)) return plain::residual_norm(x, residual, norm);
  Parameter* const gain = &norm.gain;
  Parameter* const shift = norm.shift;
  Parameter* const bias = residual.bias;
  const int64_t tokens = x.size(0);
  const int64_t width = x.size(1);
  const Dropout use = residual.dropout;
  const at::ScalarType type = x.scalar_type();

  const at::Tensor y = at::empty_like(x, gpu::has_kernels_for(x) ? enough : at::kFloat);
  // Only backward reads it, so it is as narrow as the products on either side.
  const at::Tensor standardised = at::empty_like(type == at::kFloat ? y : x);
  const at::Tensor inverse_deviation = x.new_empty({tokens}, at::kFloat);
  run(job::NormForward{tokens, width, static_cast<float>(norm.epsilon), use.mask(), data<void>(x),
                       data(value_of(bias)), data(residual.skip), data(gain->value()),
                       data(value_of(shift)), data<void>(standardised), data(inverse_deviation),
                       data<void>(y)},
      x, launch_of("norm_forward", tokens, x, standardised, y));

  const bool skips = residual.skip.defined();
  return with_backward(y, {x, residual.skip}, {gain, shift, bias}, [=](const at::Tensor& dy) {
    const at::Tensor dx = at::empty_like(dy, type);
    const bool are_one = type == at::kFloat && !use.active();
    const at::Tensor dskip = skips && !are_one ? at::empty_like(dy, at::kFloat) : at::Tensor();
    const ColumnSums sums(dy, {gain, shift, bias});
    run(job::NormBackward{tokens, width, shift != nullptr, use.mask(), data<void>(dy),
                          data<void>(standardised), data(gain->value()), data(inverse_deviation),
                          data(dskip), data<void>(dx), sums.for_job()},
        dy, launch_of("norm_backward", sums.chunks(), dx, standardised, dy));
    sums.add_to_gradients();
    return std::vector{dx, are_one ? dx : dskip};
  });
}

}  // namespace quadriga
