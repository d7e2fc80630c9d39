#include "quadriga/kernels/activation.h"

#include <ATen/ops/empty_like.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/silu.h>

#include "quadriga/kernels/autograd.h"

namespace quadriga {
namespace {

at::Tensor apply(Activation function, const at::Tensor& x) {
  if (function == Activation::kRelu) return x.relu();
  if (function == Activation::kSilu) return at::silu(x);
  return at::gelu(x, function == Activation::kGeluTanh ? "tanh" : "none");
}

}  // namespace

at::Tensor plain::activate(const at::Tensor& x, const Activate& how) {
  const at::Tensor sum = how.bias != nullptr ? x.add(how.bias->value().to(x.scalar_type())) : x;
  if (!how.gated) return plain::dropout(apply(how.function, sum), how.dropout);
  const std::vector<at::Tensor> halves = sum.chunk(2, 1);
  return plain::dropout(apply(how.function, halves[0]).mul(halves[1]), how.dropout);
}

at::Tensor activate(const at::Tensor& x, const Activate& how) {
  using cpu::data;
  if (!cpu::has_kernels_for(x)) return plain::activate(x, how);
  const at::Tensor y = x.new_empty({x.size(0), x.size(1) / (how.gated ? 2 : 1)});
  const cpu::ApplyActivation forward{y.size(0),
                                     y.size(1),
                                     how.function,
                                     how.gated,
                                     how.dropout.mask(),
                                     data(x),
                                     data(value_of(how.bias)),
                                     data(y)};
  cpu::run(forward);

  return with_backward(y, {x, value_of(how.bias)}, [forward, x, how](const at::Tensor& dy) {
    const at::Tensor dx = at::empty_like(x);
    const at::Tensor sums = how.bias != nullptr && how.bias->trained()
                                ? x.new_zeros({cpu::chunks_of(forward.tokens), x.size(1)})
                                : at::Tensor();
    cpu::ApplyActivation backward = forward;
    backward.bias = data(value_of(how.bias));  // it may have been gathered again
    backward.result = data(dx);
    backward.dy = data(dy);
    backward.bias_sums = data(sums);
    cpu::run(backward);
    if (sums.defined()) how.bias->add_gradient(sums.sum(0));
    return std::vector{dx};
  });
}

}  // namespace quadriga
