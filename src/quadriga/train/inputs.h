#pragma once

#include "quadriga/parallel/team.h"
#include "quadriga/train/run_options.h"

// How the workers of a run come by the same files, with or without a shared disk.
namespace quadriga {

// Each worker reads files for itself. Only the first reads a pipe, and hands every block on to the
// others, so all must read it in step.
DataInputs open_data(const RunOptions& options, const Team& team);

// One worker on each machine downloads.
ModelFolders fetch_for(const Team& team, const TaskRegistry& tasks, const ModelOptions& options,
                       bool weights);

// A UserError on every worker, unless all give the same.
void check_agreement(const Identity& mine, Communicator& workers);

}  // namespace quadriga
