#pragma once

#include <ATen/core/Tensor.h>

#include <span>

#include "quadriga/nn/search/beams.h"

namespace quadriga::search {

// Turns logits into the scores that a search ranks, in place: log-probabilities if there are
// several beams, with the repetition penalty, and minus infinity for what the rules forbid. What
// belongs to sampling is left to the Sampler.
// logits: contiguous [rows, vocabulary], with a row for each running beam of `prompts`.
void turn_into_scores(const SearchSettings& settings, std::span<const Beams> prompts,
                      const at::Tensor& logits);

}  // namespace quadriga::search
