#include "quadriga/kernels/attention.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty_like.h>

#include <cmath>
#include <limits>

#include "quadriga/kernels/autograd.h"

namespace quadriga {

at::Tensor plain::self_attention(const at::Tensor& qkv, const Packing& packing, int64_t heads,
                                 const Dropout& dropout) {
  // Each of the three is [sequences, heads, longest, head_size].
  const std::vector<at::Tensor> parts =
      packing.to_grid(qkv).unflatten(2, {3, heads, -1}).permute({2, 0, 3, 1, 4}).unbind();
  const at::Tensor absent = packing.grid_mask().logical_not().view({-1, 1, 1, packing.longest});
  const at::Tensor scores = (parts[0] / std::sqrt(parts[0].size(-1))).matmul(parts[1].mT());
  at::Tensor weights =
      scores.masked_fill(absent, -std::numeric_limits<double>::infinity()).softmax(-1);
  if (dropout.active()) {
    const at::TensorOptions integers = dropout.keys.options();
    const at::Tensor columns = at::arange(heads, integers).unsqueeze(1) * Dropout::kColumnsPerHead +
                               at::arange(packing.longest, integers);
    const at::Tensor factors = dropout.plain_factors(columns.flatten()).to(qkv.scalar_type());
    weights = weights * packing.to_grid(factors).unflatten(2, {heads, -1}).transpose(1, 2);
  }
  return packing.from_grid(weights.matmul(parts[2]).transpose(1, 2)).flatten(1);
}

at::Tensor self_attention(const at::Tensor& qkv, const Packing& packing, int64_t heads,
                          const Dropout& dropout) {
  if (qkv.is_cuda()) return vendor::self_attention(qkv, packing, heads, dropout);
  if (!cpu::has_kernels_for(qkv)) return plain::self_attention(qkv, packing, heads, dropout);
  const int64_t width = qkv.size(1) / 3;
  const auto run = [=](const at::Tensor& result, const at::Tensor& dy) {
    cpu::run(cpu::Attention{packing.sequences(), heads, width / heads,
                            cpu::data<int64_t>(packing.offsets), dropout.mask(), cpu::data(qkv),
                            cpu::data(result), cpu::data(dy)});
    return result;
  };
  return with_backward(
      run(qkv.new_empty({qkv.size(0), width}), {}), {qkv},
      [=](const at::Tensor& dy) { return std::vector{run(at::empty_like(qkv), dy)}; });
}

}  // namespace quadriga
