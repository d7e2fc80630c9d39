#include <ATen/ops/_efficient_attention_forward.h>
#include <ATen/ops/_flash_attention_forward.h>

#include <atomic>

#include "quadriga/kernels/attention.h"

namespace quadriga::vendor {
namespace {

constexpr int64_t kHeadMultiple = 8;
constexpr int64_t kLargestFlashHead = 192;  // beyond it, backward needs a data-centre card

std::atomic<bool> flash_allowed = false;

}  // namespace

void allow_flash_attention(bool allowed) { flash_allowed = allowed; }

bool takes(const AttentionInput& input, const AttentionForm& form, const Dropout& dropout) {
  const bool is_plain_mask = form.window == 0 || input.packing.longest <= form.window;
  return acts_as(input.queries) == c10::kCUDA && form.head_size % kHeadMultiple == 0 &&
         is_plain_mask && !input.distance_bias.defined() && !input.pair_bias.defined() &&
         !dropout.active();
}

at::Tensor attention(const AttentionInput& input, const AttentionForm& form) {
  const int64_t longest = input.packing.longest;
  const bool flash = flash_allowed && input.queries.scalar_type() != at::kFloat &&
                     form.head_size <= kLargestFlashHead;
  // Each is [tokens, heads, head_size].
  const at::Tensor queries =
      input.queries.narrow(1, 0, form.width()).unflatten(1, {form.heads, -1});
  at::Tensor both = input.keys_and_values(form).unflatten(1, {2, form.key_heads, -1});
  if (!flash && form.key_heads < form.heads) {
    both = both.repeat_interleave(form.heads / form.key_heads, 2, form.heads);
  }
  const std::vector<at::Tensor> halves = both.unbind(1);
  const at::Tensor offsets = input.packing.offsets.to(at::kInt);
  const at::Tensor key_offsets = input.key_packing().offsets.to(at::kInt);
  const int64_t longest_key = input.key_packing().longest;
  if (flash) {
    return std::get<0>(
               at::_flash_attention_forward(queries, halves[0], halves[1], offsets, key_offsets,
                                            longest, longest_key, /*dropout_p=*/0, form.causal,
                                            /*return_debug_mask=*/false, std::optional(form.scale)))
        .flatten(1);
  }
  return std::get<0>(at::_efficient_attention_forward(
                         queries.unsqueeze(0), halves[0].unsqueeze(0), halves[1].unsqueeze(0),
                         /*bias=*/{}, offsets, key_offsets, longest, longest_key, /*dropout_p=*/0,
                         /*custom_mask_type=*/form.causal ? 1 : 0,
                         /*compute_log_sumexp=*/queries.requires_grad() || both.requires_grad(),
                         form.scale))
      .squeeze(0)
      .flatten(1);
}

}  // namespace quadriga::vendor
