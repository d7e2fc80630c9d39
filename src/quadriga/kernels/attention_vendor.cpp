#include <ATen/Context.h>
#include <ATen/ops/_efficient_attention_forward.h>
#include <ATen/ops/_flash_attention_forward.h>

#include <atomic>

#include "quadriga/base/random.h"
#include "quadriga/kernels/attention.h"

namespace quadriga::vendor {
namespace {

constexpr int64_t kHeadMultiple = 8;
constexpr int64_t kLargestFlashHead = 192;  // beyond it, backward needs a data-centre card

std::atomic<bool> flash_allowed = false;

void seed_generator(c10::Device device, const Dropout& dropout) {
  at::Generator generator = at::globalContext().defaultGenerator(device);
  const std::scoped_lock lock(generator.mutex());
  generator.set_current_seed(random::draw(dropout.site, dropout.piece_key));
}

}  // namespace

void allow_flash_attention(bool allowed) { flash_allowed = allowed; }

at::Tensor self_attention(const at::Tensor& qkv, const Packing& packing, int64_t heads,
                          const Dropout& dropout) {
  const int64_t head_size = qkv.size(1) / 3 / heads;
  const bool flash =
      flash_allowed && qkv.scalar_type() != at::kFloat && head_size <= kLargestFlashHead;
  // Given offsets, the memory-efficient kernel's forward takes the longest key as 0 and its
  // backward does not, so the two would draw different dropout masks.
  if (head_size % kHeadMultiple != 0 || (!flash && dropout.active())) {
    return plain::self_attention(qkv, packing, heads, dropout);
  }
  // Each of the three is [tokens, heads, head_size].
  const std::vector<at::Tensor> parts = qkv.unflatten(1, {3, heads, head_size}).unbind(1);
  const at::Tensor offsets = packing.offsets.to(at::kInt);
  const int64_t longest = packing.longest;
  if (flash) {
    if (dropout.active()) seed_generator(qkv.device(), dropout);
    return std::get<0>(
               at::_flash_attention_forward(parts[0], parts[1], parts[2], offsets, offsets, longest,
                                            longest, dropout.active() ? dropout.probability : 0,
                                            /*is_causal=*/false, /*return_debug_mask=*/false))
        .flatten(1);
  }
  return std::get<0>(at::_efficient_attention_forward(
                         parts[0].unsqueeze(0), parts[1].unsqueeze(0), parts[2].unsqueeze(0),
                         /*bias=*/{}, offsets, offsets, longest, longest, /*dropout_p=*/0,
                         /*custom_mask_type=*/0, /*compute_log_sumexp=*/qkv.requires_grad()))
      .squeeze(0)
      .flatten(1);
}

}  // namespace quadriga::vendor
