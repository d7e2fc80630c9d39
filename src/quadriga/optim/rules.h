#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "quadriga/optim/optimiser.h"

namespace quadriga {

// The rule that `options` choose, with state for those of `parameters` that are trained. With a
// `host`, the state of AdamW or SGD is offloaded to it.
std::unique_ptr<Optimiser> make_optimiser(const std::vector<Parameter*>& parameters,
                                          const OptimiserOptions& options,
                                          std::optional<c10::Device> host = {});

// The fp32 values that it would keep for the whole of `parameter`, which needs no storage yet.
int64_t optimiser_state_elements(const Parameter& parameter, const OptimiserOptions& options);

}  // namespace quadriga
