#include "quadriga/kernels/linear.h"

#include <ATen/ops/empty_like.h>
#include <ATen/ops/linear.h>

#include "quadriga/kernels/autograd.h"

namespace quadriga {
namespace {

cpu::Matrix matrix(const at::Tensor& tensor) { return {cpu::data(tensor), tensor.size(1)}; }

}  // namespace

at::Tensor plain::linear(const at::Tensor& x, Parameter& weight, Parameter* bias) {
  const at::ScalarType type = weight.operand_type();
  return at::linear(x.to(type), weight.value().to(type),
                    bias != nullptr ? bias->value().to(type) : at::Tensor());
}

at::Tensor linear(const at::Tensor& x, Parameter& weight, Parameter* bias) {
  if (!cpu::has_kernels_for(x)) return plain::linear(x, weight, bias);
  const int64_t tokens = x.size(0);
  const int64_t in = x.size(1);
  const int64_t out = weight.shape()[0];
  TORCH_CHECK(in == weight.shape()[1], "linear: ", x.sizes(), " does not fit ", weight.shape());

  const at::Tensor y = x.new_empty({tokens, out});
  cpu::run(cpu::Product{tokens, out, in, matrix(x), matrix(weight.value()).t(), cpu::data(y), out,
                        false, cpu::data(value_of(bias))});

  return with_backward(y, {x, weight.value(), value_of(bias)}, [=, &weight](const at::Tensor& dy) {
    if (weight.trained()) {
      cpu::run(cpu::Product{out, in, tokens, matrix(dy).t(), matrix(x),
                            cpu::data(weight.gradient()), in, weight.begin_gradient()});
    }
    if (bias != nullptr && bias->trained()) bias->add_gradient(dy.sum(0));
    at::Tensor dx;
    if (x.requires_grad()) {
      dx = at::empty_like(x);
      cpu::run(
          cpu::Product{tokens, in, out, matrix(dy), matrix(weight.value()), cpu::data(dx), in});
    }
    return std::vector{dx};
  });
}

}  // namespace quadriga
