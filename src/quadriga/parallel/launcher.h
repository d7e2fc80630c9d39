#pragma once

#include <optional>
#include <string>
#include <vector>

#include "quadriga/parallel/launch_options.h"
#include "quadriga/parallel/watch.h"

namespace quadriga {

// Runs `workers` copies of `command` on this machine, with torchrun's variables, and only watches.
// It passes stop signals on. At the first failure on any machine it ends the rest, and starts them
// all again if it may. Returns that failure, or nothing if the run succeeded.
std::optional<Failure> launch(const std::vector<std::string>& command, int workers,
                              const LaunchOptions& options);

}  // namespace quadriga
