#pragma once

#include "quadriga/library/own_optimiser.h"
#include "quadriga/library/user_task.h"
#include "quadriga/optim/optimiser.h"

namespace quadriga {

// Has a user's optimiser make each update. The first worker of each process runs it, and its other
// workers, if it `has_threads`, are handed the result.
std::unique_ptr<Optimiser> lend_gradients(const OwnOptimiser& own, const UserTask& task,
                                          const Engine& engine, const OptimiserOptions& options,
                                          bool has_threads);

}  // namespace quadriga
