#include "quadriga/kernels/adamw.h"

#include <ATen/ops/_foreach_norm.h>
#include <ATen/ops/_fused_adamw.h>
#include <ATen/ops/stack.h>

#include <cmath>

#include "quadriga/device/lazy.h"
#include "quadriga/kernels/run.h"

namespace quadriga {
namespace {

// ATen's kernel takes many tensors in each launch, and divides by the scale.
void update_on_accelerator(const AdamWTensors& tensors, const AdamWStep& step) {
  const at::Tensor& first = tensors.weights.front();
  const std::vector numbers(tensors.weights.size(), first.new_full({}, step.number));
  at::_fused_adamw_(tensors.weights, tensors.gradients, tensors.means, tensors.squares, {}, numbers,
                    step.rate, step.beta1, step.beta2, step.weight_decay, step.epsilon,
                    /*amsgrad=*/false, /*maximize=*/false,
                    first.new_full({}, 1 / step.gradient_scale));
}

job::AdamWFactors factors_of(const AdamWStep& step) {
  const auto narrow = [](double value) { return static_cast<float>(value); };
  return {.gradient_scale = narrow(step.gradient_scale),
          .beta1 = narrow(step.beta1),
          .mean_rate = narrow(1 - step.beta1),
          .beta2 = narrow(step.beta2),
          .square_rate = narrow(1 - step.beta2),
          .epsilon = narrow(step.epsilon),
          .shrink = narrow(1 - step.rate * step.weight_decay),
          .step_size = narrow(step.rate / (1 - std::pow(step.beta1, step.number))),
          .correction = narrow(1 / std::sqrt(1 - std::pow(step.beta2, step.number)))};
}

void update_with_kernels(const AdamWTensors& tensors, const AdamWStep& step) {
  constexpr int kEach = 4;
  constexpr int kThreads = 256;
  const at::Tensor& first = tensors.weights.front();
  const int64_t chunk = gpu::has_kernels_for(first) ? kEach * kThreads : cpu::kFlatChunk;
  for (size_t i = 0; i < tensors.weights.size();) {
    job::AdamW some{factors_of(step), chunk};
    for (; i < tensors.weights.size() && some.count < job::AdamW::kMostTensors; ++i) {
      const int64_t count = tensors.weights[i].numel();
      some.tensors[some.count++] = {some.chunks,
                                    count,
                                    data(tensors.gradients[i]),
                                    data(tensors.weights[i]),
                                    data(tensors.means[i]),
                                    data(tensors.squares[i])};
      some.chunks += ceil_div(count, chunk);
    }
    run(some, first, {"adamw", "adamw", {kEach, kThreads}, kThreads, {some.chunks, 1}});
  }
}

}  // namespace

// Without lerp_, addcmul_ and addcdiv_, which on XLA take a detour through Python.
void plain::adamw_update(const AdamWTensors& tensors, const AdamWStep& step) {
  const job::AdamWFactors factors = factors_of(step);
  const auto varying = [&](double number) { return lazy::varying(number, tensors.means.front()); };
  const at::Tensor scale = varying(step.gradient_scale), correction = varying(factors.correction);
  const at::Tensor shrink = varying(factors.shrink), step_size = varying(factors.step_size);
  for (size_t i = 0; i < tensors.weights.size(); ++i) {
    const at::Tensor clipped = tensors.gradients[i].mul(scale);
    tensors.means[i].mul_(step.beta1).add_(clipped, 1 - step.beta1);
    tensors.squares[i].mul_(step.beta2).add_(clipped.mul(clipped), 1 - step.beta2);
    const at::Tensor spread = tensors.squares[i].sqrt().mul_(correction).add_(step.epsilon);
    tensors.weights[i].mul_(shrink).sub_(tensors.means[i].mul(step_size).div(spread));
  }
}

at::Tensor plain::sum_of_squares(const std::vector<at::Tensor>& tensors) {
  std::vector<at::Tensor> totals;
  totals.reserve(tensors.size());
  for (const at::Tensor& tensor : tensors) totals.push_back(tensor.norm(2, at::kDouble));
  return at::stack(totals).square().sum();
}

void adamw_update(const AdamWTensors& tensors, const AdamWStep& step) {
  const at::Tensor& first = tensors.weights.front();
  if (has_kernels_for(first)) return update_with_kernels(tensors, step);
  if (acts_as(first) != c10::kCPU && !lazy::has(first.device()))
    return update_on_accelerator(tensors, step);
  plain::adamw_update(tensors, step);
}

at::Tensor sum_of_squares(const std::vector<at::Tensor>& tensors) {
  // On the CPU this form sums in plain fp32 order, and loses digits on a large tensor.
  if (tensors.front().is_cuda()) {
    return at::stack(at::_foreach_norm(tensors)).to(at::kDouble).square().sum();
  }
  if (!cpu::has_kernels_for(tensors.front())) return plain::sum_of_squares(tensors);
  std::vector<at::Tensor> totals;
  for (const at::Tensor& tensor : tensors) {
    const at::Tensor sums =
        tensor.new_empty({ceil_div(tensor.numel(), cpu::kFlatChunk)}, at::kDouble);
    cpu::run(cpu::SumOfSquares{tensor.numel(), data(tensor), data<double>(sums)});
    totals.push_back(sums.sum());
  }
  return at::stack(totals).sum();
}

}  // namespace quadriga
