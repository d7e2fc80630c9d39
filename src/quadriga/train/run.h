#pragma once

#include "quadriga/parallel/team.h"
#include "quadriga/train/run_options.h"

namespace quadriga {

// One worker's part in a command: it trains, evaluates and predicts, as far as it has files for
// each. `declared` is the set that `options` were read through. The first worker gets the results.
Json run(const RunOptions& options, const OptionSet& declared, Team& team);

}  // namespace quadriga
