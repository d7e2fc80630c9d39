#include "quadriga/kernels/linear.h"

#include <ATen/ops/empty_like.h>
#include <ATen/ops/linear.h>
#include <c10/core/GradMode.h>

#include "quadriga/device/lazy.h"
#include "quadriga/kernels/autograd.h"
#include "quadriga/kernels/gpu.h"
#include "quadriga/kernels/rows.h"

namespace quadriga {
namespace {

cpu::Matrix matrix(const at::Tensor& tensor) {
  const bool transposed = tensor.stride(1) != 1;
  return {tensor.const_data_ptr<float>(), tensor.stride(transposed ? 1 : 0), transposed};
}

// Packing a weight costs as much as multiplying a few dozen rows by it, and a step of generation
// has little more. The transposed product gives the same bits.
constexpr int64_t kFewRows = 192;

at::Tensor product_on_cpu(const at::Tensor& x, const Parameter& weight, const Parameter* bias) {
  const int64_t tokens = x.size(0);
  const int64_t in = x.size(1);
  const int64_t out = weight.shape()[0];
  TORCH_CHECK(in == weight.shape()[1], "linear: ", x.sizes(), " does not fit ", weight.shape());

  at::Tensor y = x.new_empty({tokens, out});
  const cpu::Product product{tokens,  out, in,    matrix(x),           matrix(weight.value()).t(),
                             data(y), out, false, data(value_of(bias))};
  if (tokens <= kFewRows) {
    cpu::run(cpu::TransposedProduct{product});
  } else {
    cpu::run(product);
  }
  return y;
}

at::Tensor product_of(const at::Tensor& x, Parameter& weight, Parameter* bias) {
  if (cpu::has_kernels_for(x)) return product_on_cpu(x, weight, bias);
  if (bias != nullptr) return at::linear(x, weight.operand(), bias->operand());
  at::Tensor y = x.new_empty({x.size(0), weight.shape()[0]});
  multiply(y, x, weight.operand().t());
  return y;
}

}  // namespace

at::Tensor plain::linear(const at::Tensor& x, Parameter& weight, Parameter* bias) {
  const at::ScalarType type = weight.operand_type();
  return at::linear(x.to(type), weight.value().to(type),
                    bias != nullptr ? bias->value().to(type) : at::Tensor());
}

// The twin's own backward would keep a 16-bit copy of every weight, for each piece in flight.
at::Tensor linear(const at::Tensor& x, Parameter& weight, Parameter* bias) {
  at::Tensor operand;
  at::Tensor y;
  {
    const c10::NoGradGuard no_gradients;
    operand = converted(x.detach().contiguous(), weight.operand_type());
    y = product_of(operand, weight, bias);
  }
  const at::Tensor kept = weight.trained() ? operand : at::Tensor();
  const bool passes_back = x.requires_grad();
  const at::ScalarType type = x.scalar_type();
  return with_backward(y, {x}, {&weight, bias}, [=, &weight](const at::Tensor& dy) {
    if (weight.trained()) multiply(weight.gradient(), dy.t(), kept, weight.begin_gradient());
    add_column_sums(dy, bias);
    at::Tensor dx;
    if (passes_back) {
      dx = dy.new_empty({dy.size(0), weight.shape()[1]}, type);
      multiply(dx, dy, weight.operand());
    }
    return std::vector{dx};
  });
}

at::Tensor add_low_rank(const at::Tensor& y, int64_t first_column, const at::Tensor& low,
                        Parameter& up) {
  const auto columns = [first_column, count = up.shape()[0]](const at::Tensor& all) {
    return all.narrow(1, first_column, count);
  };
  const at::Tensor weight = converted(up.value().detach(), low.scalar_type());
  const at::Tensor sum = y.detach();
  multiply(columns(sum), low, weight.t(), true);
  return with_backward(sum, {y, low}, {&up}, [=, &up](const at::Tensor& dy) {
    if (up.trained()) multiply(up.gradient(), columns(dy).t(), low, up.begin_gradient());
    const at::Tensor dlow = at::empty_like(low);
    multiply(dlow, columns(dy), weight);
    return std::vector{dy, dlow};
  });
}

void multiply(const at::Tensor& c, const at::Tensor& a, const at::Tensor& b, bool accumulate) {
  if (cpu::isa() != cpu::Isa::kNone && acts_as(c) == c10::kCPU && b.scalar_type() == at::kFloat &&
      a.numel() > 0 && b.numel() > 0) {
    return cpu::run(cpu::Product{c.size(0), c.size(1), a.size(1), matrix(a), matrix(b),
                                 c.data_ptr<float>(), c.stride(0), accumulate});
  }
  if (gpu::multiply(c, a, b, accumulate)) return;
  const at::Tensor left = a.detach().to(b.scalar_type());
  // XLA leaves this form to the host.
  if (c.scalar_type() == b.scalar_type() && !lazy::has(c.device())) {
    c.addmm_(left, b.detach(), /*beta=*/accumulate ? 1 : 0);
  } else if (accumulate) {
    c.add_(left.mm(b.detach()));
  } else {
    c.copy_(left.mm(b.detach()));
  }
}

}  // namespace quadriga
