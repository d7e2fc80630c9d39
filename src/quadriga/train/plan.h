#pragma once

#include "quadriga/nn/model.h"
#include "quadriga/optim/options.h"
#include "quadriga/parallel/team.h"

namespace quadriga {

// How the workers will run a model. They agree on it.
struct Plan {
  c10::ScalarType product_type = c10::kFloat;  // on this worker
  bool flash_attention = false;                // likewise
  bool scales_loss = false;
  int64_t piece_tokens = 0;
};

// Also says what will run where, and what it will take. A model that does not fit its device is a
// UserError. On the CPU the default piece depends on the model alone, so a run repeats bit for bit.
// `optimiser` is null if nothing is trained.
Plan make_plan(const Model& model, const Team& team, const PrecisionOptions& precision,
               std::optional<int64_t> piece_tokens, const OptimiserOptions* optimiser);

}  // namespace quadriga
