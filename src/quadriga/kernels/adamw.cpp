#include "quadriga/kernels/adamw.h"

namespace quadriga {

void plain::adamw_update(const at::Tensor& weight, const at::Tensor& gradient,
                         const at::Tensor& mean, const at::Tensor& square, const AdamWStep& step) {
  const at::Tensor clipped = gradient.mul(step.gradient_scale);
  mean.lerp_(clipped, 1 - step.beta1);
  square.mul_(step.beta2).addcmul_(clipped, clipped, 1 - step.beta2);
  const at::Tensor spread = square.sqrt().div_(step.root_correction).add_(step.epsilon);
  weight.mul_(step.shrink).addcdiv_(mean, spread, -step.step_size);
}

at::Tensor plain::sum_of_squares(const at::Tensor& tensor) {
  return tensor.square().sum().to(at::kDouble);
}

void adamw_update(const at::Tensor& weight, const at::Tensor& gradient, const at::Tensor& mean,
                  const at::Tensor& square, const AdamWStep& step) {
  using cpu::data;
  if (!cpu::has_kernels_for(weight)) {
    return plain::adamw_update(weight, gradient, mean, square, step);
  }
  cpu::run(cpu::AdamWUpdate{weight.numel(), step, data(gradient), data(weight), data(mean),
                            data(square)});
}

at::Tensor sum_of_squares(const at::Tensor& tensor) {
  if (!cpu::has_kernels_for(tensor)) return plain::sum_of_squares(tensor);
  const at::Tensor sums =
      tensor.new_empty({cpu::ceil_div(tensor.numel(), cpu::kFlatChunk)}, at::kDouble);
  cpu::run(cpu::SumOfSquares{tensor.numel(), cpu::data(tensor), cpu::data<double>(sums)});
  return sums.sum();
}

}  // namespace quadriga
