#pragma once

#include "quadriga/tasks/task.h"
#include "quadriga/train/options.h"
#include "quadriga/train/state.h"

// Which evaluated model is best, and when to stop looking for a better one.
namespace quadriga {

// Refuses a metric that the task will not give. An empty name passes.
void check_best_metric(const std::string& name, const Task& task);

// Enters an evaluation of the current step in `state`. Returns whether it is the best so far.
bool note_metrics(const Metrics& metrics, const TrainerOptions& options, TrainerState& state);

bool is_out_of_patience(const BestModelOptions& options, const TrainerState& state);

}  // namespace quadriga
