#pragma once

#include "quadriga/parallel/team.h"
#include "quadriga/train/run_options.h"

namespace quadriga {

// Fetches the model and checks the data. All workers call it, and must turn out to agree.
Job prepare_job(const RunOptions& options, const OptionSet& declared, const Team& team);

}  // namespace quadriga
