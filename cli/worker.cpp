#include "cli/worker.h"

#include <unistd.h>

#include <fstream>
#include <iostream>

#include "quadriga/base/environment.h"
#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/signals.h"
#include "quadriga/base/strings.h"
#include "quadriga/train/run.h"

namespace quadriga {
namespace {

bool has_own_launcher() { return !variable(kReportVariable).empty(); }

void print(const Failure& failure) {
  log::status("");
  if (std::ofstream report(variable(kReportVariable)); report << failure.message) return;
  log::set_muted(false);
  log::info("error: " + failure.message);
}

void work(const Rank& rank, const Rank::Meeting& meeting, DeclaredOptions& command,
          std::optional<Team>& team) {
  // A restart is the same run going on.
  OutputOptions& output = command.values.output;
  if (meeting.is_restart && output.starts_again()) output.resume_from_checkpoint.clear();

  team = Team::join(rank, meeting.store, command.values.devices);
  if (!team) return;  // the first worker says how many there are
  log::set_muted(!team->workers->is_first());
  run(command.values, command.set, *team);
}

}  // namespace

Failure failure_from(const std::exception& error) {
  if (const auto* stop = dynamic_cast<const Stopped*>(&error)) {
    return {error.what(), status_for_signal(stop->signal())};
  }
  if (const auto* from_torch = dynamic_cast<const c10::Error*>(&error)) {
    return {from_torch->what_without_backtrace()};
  }
  if (dynamic_cast<const UserError*>(&error) != nullptr) return {error.what(), kUserErrorStatus};
  return {error.what(), dynamic_cast<const LostWorker*>(&error) != nullptr ? kLostWorkerStatus : 1};
}

void exit_with(const std::optional<Failure>& failure) {
  if (!failure) _exit(std::cout.flush() ? 0 : 1);
  print(*failure);
  _exit(failure->status == kLostWorkerStatus && !has_own_launcher() ? 1 : failure->status);
}

void work_as_rank(const Rank& rank, DeclaredOptions& command) {
  const Rank::Meeting meeting = rank.meet(command.values.launch);
  std::optional<Watch> watch;  // Quadriga's own launchers watch for their workers
  if (!has_own_launcher()) {
    watch.emplace(meeting.store, Watch::Members{"rank", rank.rank, rank.size}, exit_with);
  }
  // It outlives an error: a worker that fails must be heard before its connections close.
  std::optional<Team> team;
  try {
    work(rank, meeting, command, team);
  } catch (const std::exception& error) {
    Failure failure = failure_from(error);
    if (!watch) exit_with(failure);
    failure.message = cat("rank ", rank.rank, ": ", failure.message);
    if (failure.status == kLostWorkerStatus) exit_with(watch->leave(failure));
    print(failure);  // now, since the launcher may kill this rank as soon as another has ended
    watch->leave(failure);
    _exit(failure.status);
  }
  exit_with(watch ? watch->leave() : std::nullopt);
}

}  // namespace quadriga
