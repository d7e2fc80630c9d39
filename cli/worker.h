#pragma once

#include "cli/help.h"
#include "quadriga/parallel/rank.h"
#include "quadriga/parallel/watch.h"

// How a process takes its part in a run, and how it ends.
namespace quadriga {

Failure failure_from(const std::exception& error);

// Prints the failure, or leaves it for Quadriga's launcher to print. No destructor runs: threads
// may be waiting for workers that are gone.
[[noreturn]] void exit_with(const std::optional<Failure>& failure);

// Joins the other ranks, works or stands down, and exits.
[[noreturn]] void work_as_rank(const Rank& rank, DeclaredOptions& command);

}  // namespace quadriga
