#include "cli/worker.h"

#include <unistd.h>

#include <fstream>
#include <iostream>
#include <thread>

#include "quadriga/base/environment.h"
#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/signals.h"
#include "quadriga/base/strings.h"
#include "quadriga/train/run.h"

namespace quadriga {
namespace {

// In this time the Watch ends the process, if another rank gives the real cause.
constexpr std::chrono::seconds kWaitForCause{2};

void print(const Failure& failure) {
  log::status("");
  if (std::ofstream report(variable(kReportVariable)); report << failure.message) return;
  log::set_muted(false);
  log::info("error: " + failure.message);
}

void work(const Rank& rank, const Store& store, DeclaredOptions& command,
          std::optional<Team>& team) {
  // A restart is the same run going on.
  std::string& resume = command.values.output.resume_from_checkpoint;
  if (number_variable(kRestartsVariable) > 0 && lower_case(resume) == "false") resume.clear();

  team = Team::join(rank, store, command.values.devices);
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
  const bool bystander = dynamic_cast<const LostWorker*>(&error) != nullptr;
  return {error.what(), bystander && !variable(kReportVariable).empty() ? kLostWorkerStatus : 1};
}

void exit_with(const std::optional<Failure>& failure) {
  if (failure) print(*failure);
  _exit(!std::cout.flush() ? 1 : failure ? failure->status : 0);
}

void work_as_rank(const Rank& rank, DeclaredOptions& command) {
  const Store store = rank.meet(command.values.launch);
  std::optional<Watch> watch;  // Quadriga's own launchers watch for their workers
  if (variable(kReportVariable).empty()) {
    watch.emplace(store, Watch::Members{"rank", rank.rank, rank.size, !rank.one_machine},
                  exit_with);
  }
  // It outlives an error: a worker that fails must be heard before its connections close.
  std::optional<Team> team;
  try {
    work(rank, store, command, team);
  } catch (const std::exception& error) {
    Failure failure = failure_from(error);
    if (!watch) exit_with(failure);
    if (dynamic_cast<const LostWorker*>(&error) != nullptr)
      std::this_thread::sleep_for(kWaitForCause);
    failure.message = cat("rank ", rank.rank, ": ", failure.message);
    print(failure);  // now, since the launcher may kill this rank as soon as another has ended
    watch->leave(failure);
    _exit(failure.status);
  }
  exit_with(watch ? watch->leave() : std::nullopt);
}

}  // namespace quadriga
