#include "quadriga/kernels/dropout.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/scalar_tensor.h>

#include <cmath>

#include "quadriga/base/mix.h"
#include "quadriga/kernels/autograd.h"
#include "quadriga/kernels/rows.h"
#include "quadriga/kernels/run.h"

namespace quadriga {
namespace {

// ATen has no arithmetic on unsigned 32-bit integers. Signed ones wrap to the same bits, and only
// the right shift needs care. On XLA, a plain number would widen them, and >> divides.
int32_t as_signed(uint32_t bits) { return static_cast<int32_t>(bits); }

at::Tensor shift_right(const at::Tensor& x, int bits) {
  return x.bitwise_right_shift(at::scalar_tensor(bits, at::kInt))
      .bitwise_and(as_signed(~uint32_t{0} >> bits));
}

// Not in place: on XLA, each bitwise operation that is takes a detour through Python.
at::Tensor mix(at::Tensor x) {
  const auto fold = [&](int bits) {
    const at::Tensor high = shift_right(x, bits);
    x = x.bitwise_xor(high);
  };
  x = x + as_signed(random::kOffset);
  fold(16);
  x = x * as_signed(random::kFirstMultiplier);
  fold(13);
  x = x * as_signed(random::kSecondMultiplier);
  fold(16);
  return x;
}

uint32_t threshold_of(const Dropout& use) {
  return static_cast<uint32_t>(std::ldexp(use.probability, 32 - job::DropoutMask::kUnusedBits));
}

float scale_of(const Dropout& use) { return static_cast<float>(1 / (1 - use.probability)); }

}  // namespace

job::DropoutMask Dropout::mask() const {
  if (!active()) return {};
  return {data<int32_t>(keys), site, threshold_of(*this), scale_of(*this)};
}

at::Tensor Dropout::plain_factors(const at::Tensor& columns) const {
  const at::Tensor token_keys = mix(mix(keys).bitwise_xor(as_signed(site)));
  const at::Tensor bits = mix(mix(columns).bitwise_xor(token_keys.unsqueeze(1)));
  const at::Tensor kept =
      shift_right(bits, job::DropoutMask::kUnusedBits) >= as_signed(threshold_of(*this));
  return kept.to(at::kFloat) * scale_of(*this);
}

at::Tensor plain::dropout(const at::Tensor& x, const Dropout& use) {
  if (!use.active()) return x;
  return x * use.plain_factors(at::arange(x.size(1), use.keys.options())).to(x.scalar_type());
}

at::Tensor dropout(const at::Tensor& x, const Dropout& use) {
  if (!use.active() || !has_kernels_for(x)) return plain::dropout(x, use);
  const auto apply = [use](const at::Tensor& rows) {
    return copy_rows(rows, rows.scalar_type(), use);
  };
  return with_backward(apply(x), {x}, {},
                       [=](const at::Tensor& dy) { return std::vector{apply(dy)}; });
}

}  // namespace quadriga
