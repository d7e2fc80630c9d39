#pragma once

#include "quadriga/device/communicator.h"
#include "quadriga/train/run_options.h"

namespace quadriga {

// One worker's part in a command: it trains, evaluates and predicts, as far as it has files for
// each. `result_options` are the values of the options that affect the result.
void run(const RunOptions& options, const Identity& result_options, const Devices& devices,
         Communicator& workers);

}  // namespace quadriga
