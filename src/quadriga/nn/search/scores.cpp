#include "quadriga/nn/search/scores.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/_log_softmax.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/where.h>

#include <limits>

#include "quadriga/nn/search/rules.h"

namespace quadriga::search {
namespace {

constexpr float kForbidden = -std::numeric_limits<float>::infinity();

// The few entries that the settings change, as offsets into the flattened logits.
struct Edits {
  std::vector<int64_t> penalised, forced, banned;
  std::vector<int64_t> forced_rows;
};

Edits edits_of(const SearchSettings& settings, std::span<const Beams> prompts, int64_t rows,
               int64_t vocabulary) {
  Edits edits;
  int64_t row = 0;
  const auto add = [&](std::span<const int32_t> tokens, std::vector<int64_t>& offsets) {
    // An encoder's vocabulary may be the larger one.
    for (const int32_t token : tokens) {
      if (token < vocabulary) offsets.push_back(row * vocabulary + token);
    }
  };
  for (const Beams& beams : prompts) {
    for (const Beam& beam : beams.running()) {
      const Allowed allowed = allowed_after(settings, beams.prompt(), beam.ids);
      if (settings.repetition_penalty != 1) add(beam.ids, edits.penalised);
      if (!allowed.forced.empty()) edits.forced_rows.push_back(row);
      add(allowed.forced, edits.forced);
      add(allowed.banned, edits.banned);
      ++row;
    }
  }
  TORCH_INTERNAL_ASSERT(row == rows, "expected ", row, " rows of logits, found ", rows);
  return edits;
}

// One fused pass that allocates nothing, where logsumexp takes four and a copy.
void normalise(at::Tensor logits) { at::_log_softmax_out(logits, logits, 1, false); }

}  // namespace

void turn_into_scores(const SearchSettings& settings, std::span<const Beams> prompts,
                      const at::Tensor& logits) {
  const Edits edits = edits_of(settings, prompts, logits.size(0), logits.size(1));
  const at::Tensor flat = logits.view(-1);
  const auto on_device = [&](const std::vector<int64_t>& offsets) {
    return at::tensor(offsets, at::kLong).to(logits.device(), at::kLong, /*non_blocking=*/true);
  };

  // Only the penalty can tell whether scores that are normalised in the end were so before.
  const bool has_beams = settings.num_beams > 1;
  if (has_beams && (!settings.renormalize_logits || !edits.penalised.empty())) normalise(logits);

  if (!edits.penalised.empty()) {
    const at::Tensor offsets = on_device(edits.penalised);
    const at::Tensor seen = flat.index_select(0, offsets);
    const double penalty = settings.repetition_penalty;
    flat.index_copy_(0, offsets, at::where(seen < 0, seen * penalty, seen / penalty));
  }
  if (!edits.forced.empty()) {
    logits.index_fill_(0, on_device(edits.forced_rows), kForbidden);
    flat.index_fill_(0, on_device(edits.forced), 0);
  }
  if (!edits.banned.empty()) flat.index_fill_(0, on_device(edits.banned), kForbidden);

  if (has_beams && settings.renormalize_logits && !settings.do_sample) normalise(logits);
}

}  // namespace quadriga::search
