#include "quadriga/kernels/rotary.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty_like.h>

#include "quadriga/kernels/autograd.h"
#include "quadriga/kernels/run.h"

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
  if (!has_kernels_for(x)) return plain::rotate(x, waves, heads);
  const auto turn = [=](const at::Tensor& input, float direction) {
    at::Tensor y = at::empty_like(input);
    const auto size = static_cast<int>(waves.size(1));
    const gpu::Columns columns(input.size(1), input.scalar_type(), gpu::Columns::kThreads,
                               size / 2);
    run(job::Rotate{input.size(0), input.size(1), heads, size, direction, data<void>(input),
                    data(waves), data<void>(y)},
        input,
        {.file = "rotary",
         .function = "rotate",
         .constants = {columns.count, columns.threads, gpu::type_of(input), size},
         .threads = columns.threads,
         .blocks = {input.size(0), columns.blocks}});
    return y;
  };
  return with_backward(turn(x, 1), {x}, {},
                       [turn](const at::Tensor& dy) { return std::vector{turn(dy, -1)}; });
}

}  // namespace quadriga
