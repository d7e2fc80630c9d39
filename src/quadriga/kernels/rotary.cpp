#include "quadriga/kernels/rotary.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty_like.h>

#include "quadriga/kernels/autograd.h"

namespace quadriga {

at::Tensor plain::rotate(const at::Tensor& x, const at::Tensor& waves, int64_t heads) {
  const int64_t turned = heads * waves.size(1);
  const std::vector<at::Tensor> half = x.narrow(1, 0, turned).unflatten(1, {heads, -1}).chunk(2, 2);
  const std::vector<at::Tensor> wave = waves.unsqueeze(1).chunk(2, 2);
  const at::Tensor both =
      at::cat({half[0] * wave[1] - half[1] * wave[0], half[1] * wave[1] + half[0] * wave[0]}, 2);
  return at::cat({both.flatten(1).to(x.scalar_type()), x.slice(1, turned)}, 1);
}

at::Tensor rotate(const at::Tensor& x, const at::Tensor& waves, int64_t heads) {
  if (!cpu::has_kernels_for(x)) return plain::rotate(x, waves, heads);
  const auto turn = [=](const at::Tensor& input, float direction) {
    at::Tensor y = at::empty_like(input);
    cpu::run(cpu::Rotate{input.size(0), input.size(1), heads, waves.size(1), direction,
                         cpu::data(input), cpu::data(waves), cpu::data(y)});
    return y;
  };
  return with_backward(turn(x, 1), {x},
                       [turn](const at::Tensor& dy) { return std::vector{turn(dy, -1)}; });
}

}  // namespace quadriga
