#include "quadriga/kernels/activation.h"

#include <ATen/ops/empty_like.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/silu.h>

#include "quadriga/kernels/autograd.h"

namespace quadriga {

at::Tensor plain::bias_activation(const at::Tensor& x, Parameter& bias, Activation activation) {
  const at::Tensor sum = x.add(bias.value().to(x.scalar_type()));
  if (activation == Activation::kRelu) return sum.relu();
  if (activation == Activation::kSilu) return at::silu(sum);
  return at::gelu(sum, activation == Activation::kGeluTanh ? "tanh" : "none");
}

at::Tensor bias_activation(const at::Tensor& x, Parameter& bias, Activation activation) {
  if (!cpu::has_kernels_for(x)) return plain::bias_activation(x, bias, activation);
  const at::Tensor y = at::empty_like(x);
  const cpu::BiasActivation forward{
      x.size(0), x.size(1), activation, cpu::data(x), cpu::data(bias.value()), cpu::data(y)};
  cpu::run(forward);

  return with_backward(y, {x, bias.value()}, [forward, x, &bias](const at::Tensor& dy) {
    const at::Tensor dx = at::empty_like(x);
    const at::Tensor sums = x.new_zeros({cpu::chunks_of(forward.tokens), forward.width});
    cpu::BiasActivation backward = forward;
    backward.result = cpu::data(dx);
    backward.dy = cpu::data(dy);
    backward.bias_sums = cpu::data(sums);
    cpu::run(backward);
    bias.add_gradient(sums.sum(0));
    return std::vector{dx};
  });
}

}  // namespace quadriga
