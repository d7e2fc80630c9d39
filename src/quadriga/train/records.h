#pragma once

#include "quadriga/parallel/team.h"
#include "quadriga/train/run_options.h"

// Data that Python turns into JSON Lines: a data set's split, Parquet, or a caller's own records.
namespace quadriga {

bool is_read_by_python(const SplitOptions& split);

// All workers call it. One on each machine converts the data, into a file without a name. A data
// set that is streamed comes as a pipe instead. Nothing if an optional split is not there.
std::optional<Input> open_records(const SplitOptions& split, const RunOptions& options,
                                  const Team& team);

}  // namespace quadriga
