#pragma once

#include <memory>
#include <vector>

#include "quadriga/optim/optimiser.h"

namespace quadriga {

// The rule that `options` choose, with state for those of `parameters` that are trained.
std::unique_ptr<Optimiser> make_optimiser(const std::vector<Parameter*>& parameters,
                                          const OptimiserOptions& options);

// The fp32 values that it would keep on the device if all of `parameters` were trained. They need
// no storage yet.
int64_t optimiser_state_elements(const std::vector<Parameter*>& parameters,
                                 const OptimiserOptions& options);

}  // namespace quadriga
