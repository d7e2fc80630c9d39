#include "quadriga/kernels/dropout.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty_like.h>

#include <cmath>

#include "quadriga/base/random.h"
#include "quadriga/kernels/autograd.h"

namespace quadriga {
namespace {

// ATen has no arithmetic on unsigned 32-bit integers. Signed ones wrap to the same bits, and only
// the right shift needs care.
int32_t as_signed(uint32_t bits) { return static_cast<int32_t>(bits); }

at::Tensor shift_right(const at::Tensor& x, int bits) {
  return x.bitwise_right_shift(bits).bitwise_and_(as_signed(~uint32_t{0} >> bits));
}

at::Tensor mix(const at::Tensor& input) {
  const at::Tensor x = input + as_signed(random::kOffset);
  x.bitwise_xor_(shift_right(x, 16)).mul_(as_signed(random::kFirstMultiplier));
  x.bitwise_xor_(shift_right(x, 13)).mul_(as_signed(random::kSecondMultiplier));
  return x.bitwise_xor_(shift_right(x, 16));
}

uint32_t threshold_of(const Dropout& use) {
  return static_cast<uint32_t>(std::ldexp(use.probability, 32 - Dropout::kUnusedBits));
}

float scale_of(const Dropout& use) { return static_cast<float>(1 / (1 - use.probability)); }

at::Tensor apply_on_cpu(const at::Tensor& x, const Dropout& use) {
  at::Tensor output = at::empty_like(x);
  cpu::run(cpu::ApplyDropout{x.size(0), x.size(1), use.mask(), cpu::data(x), cpu::data(output)});
  return output;
}

}  // namespace

cpu::DropoutMask Dropout::mask() const {
  if (!active()) return {};
  return {cpu::data<int32_t>(keys), site, threshold_of(*this), scale_of(*this)};
}

at::Tensor Dropout::plain_factors(const at::Tensor& columns) const {
  const at::Tensor token_keys = mix(mix(keys).bitwise_xor(as_signed(site)));
  const at::Tensor bits = mix(mix(columns).bitwise_xor(token_keys.unsqueeze(1)));
  const at::Tensor kept = shift_right(bits, kUnusedBits) >= as_signed(threshold_of(*this));
  return kept.to(at::kFloat) * scale_of(*this);
}

at::Tensor plain::dropout(const at::Tensor& x, const Dropout& use) {
  if (!use.active()) return x;
  return x * use.plain_factors(at::arange(x.size(1), use.keys.options())).to(x.scalar_type());
}

at::Tensor dropout(const at::Tensor& x, const Dropout& use) {
  if (!use.active() || !cpu::has_kernels_for(x)) return plain::dropout(x, use);
  return with_backward(apply_on_cpu(x, use), {x}, [use](const at::Tensor& gradient) {
    return std::vector{apply_on_cpu(gradient, use)};
  });
}

}  // namespace quadriga
