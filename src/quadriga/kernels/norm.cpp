#include "quadriga/kernels/norm.h"

#include <ATen/ops/empty_like.h>
#include <ATen/ops/layer_norm.h>

#include "quadriga/kernels/autograd.h"

namespace quadriga {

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
  using cpu::data;
  if (!cpu::has_kernels_for(x)) return plain::residual_sum(x, residual);
  Parameter* const bias = residual.bias;
  const Dropout use = residual.dropout;
  const at::Tensor y = at::empty_like(x);
  cpu::run(cpu::NormForward{x.size(0), x.size(1), 0, use.mask(), data(x), data(value_of(bias)),
                            data(residual.skip), nullptr, nullptr, data(y)});
  return with_backward(y, {x, residual.skip, value_of(bias)}, [=](const at::Tensor& dy) {
    const at::Tensor dx = dropout(dy, use);
    if (bias != nullptr && bias->trained()) bias->add_gradient(dx.sum(0));
    return std::vector{dx, dy};
  });
}

at::Tensor residual_norm(const at::Tensor& x, const Residual& residual, const Normalise& norm) {
  using cpu::data;
  if (!cpu::has_kernels_for(x)) return plain::residual_norm(x, residual, norm);
  Parameter& gain = norm.gain;
  Parameter* const shift = norm.shift;
  const int64_t tokens = x.size(0);
  const int64_t width = x.size(1);
  Parameter* const bias = residual.bias;
  const Dropout use = residual.dropout;

  const at::Tensor standardised = at::empty_like(x);
  const at::Tensor inverse_deviation = x.new_empty({tokens});
  const at::Tensor y = at::empty_like(x);
  cpu::run(cpu::NormForward{tokens, width, static_cast<float>(norm.epsilon), use.mask(), data(x),
                            data(value_of(bias)), data(residual.skip), data(gain.value()),
                            data(value_of(shift)), data(standardised), data(inverse_deviation),
                            data(y)});

  const std::vector inputs{x, residual.skip, value_of(bias), gain.value(), value_of(shift)};
  return with_backward(y, inputs, [=, &gain](const at::Tensor& dy) {
    const at::Tensor dskip = at::empty_like(dy);
    const at::Tensor dx = use.active() ? at::empty_like(dy) : dskip;
    const at::Tensor sums = dy.new_zeros({cpu::chunks_of(tokens), 3, width});
    cpu::run(cpu::NormBackward{tokens, width, shift != nullptr, use.mask(), data(dy),
                               data(gain.value()), data(standardised), data(inverse_deviation),
                               data(dskip), data(dx), data(sums)});
    const at::Tensor totals = sums.sum(0);
    gain.add_gradient(totals.select(0, 0));
    if (shift != nullptr) shift->add_gradient(totals.select(0, 1));
    if (bias != nullptr) bias->add_gradient(totals.select(0, 2));
    return std::vector{dx, dskip};
  });
}

}  // namespace quadriga
