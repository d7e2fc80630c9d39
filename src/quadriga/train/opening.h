#pragma once

#include "quadriga/train/planning.h"
#include "quadriga/train/run_folder.h"

namespace quadriga {

// Takes the output folder for a job that trains. A run that resumes keeps its
// global batch, and is planned again if that is another. `result_options` are those that affect the
// result.
RunFolder open_run(const Job& job, const LoopOptions& options, const Identity& result_options,
                   const Team& team, AgreedPlan& agreed);

}  // namespace quadriga
