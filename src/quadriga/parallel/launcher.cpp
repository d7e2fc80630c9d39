#include "quadriga/parallel/launcher.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/signals.h"
#include "quadriga/base/strings.h"
#include "quadriga/parallel/children.h"
#include "quadriga/parallel/machines.h"
#include "quadriga/parallel/rank.h"

namespace quadriga {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Other workers may notice a death before the launcher does, so it waits for the
// real cause. After a stop signal, those that are left may still be saving.
constexpr Clock::duration kWaitForCause = 2s;
constexpr Clock::duration kWaitForSaves = 10min;

Children::Variables variables_for(const Machines& machines, int local_rank, int workers) {
  return {{"RANK", cat(machines.first_rank + local_rank)},
          {"WORLD_SIZE", cat(machines.ranks)},
          {"LOCAL_RANK", cat(local_rank)},
          {"LOCAL_WORLD_SIZE", cat(workers)},
          {"GROUP_RANK", cat(machines.own)},
          {"GROUP_WORLD_SIZE", cat(machines.count)},
          {"MASTER_ADDR", machines.store.address().host},
          {"MASTER_PORT", cat(machines.store.address().port)},
          {"TORCHELASTIC_USE_AGENT_STORE", "True"},
          {kRestartsVariable, cat(machines.restarts)}};
}

bool is_a_stop(int status) {
  return std::ranges::contains(kStopSignals, status, status_for_signal);
}

// Until the workers have all ended, or one has failed, here or elsewhere.
std::optional<Failure> supervise(Children& children, const std::atomic<bool>& failed_elsewhere) {
  std::optional<Failure> first;
  Clock::time_point deadline = Clock::time_point::max();
  bool passed_on = false;
  while (children.any_running() && !failed_elsewhere && Clock::now() < deadline) {
    std::this_thread::sleep_for(10ms);
    const int signal = DeferredStops::pending();
    if (signal != 0 && !std::exchange(passed_on, true) && !DeferredStops::from_terminal()) {
      children.send(signal);
    }
    for (const Failure& failure : children.reap()) {
      const bool bystander = failure.status == kLostWorkerStatus;
      if (!first || (first->status == kLostWorkerStatus && !bystander)) first = failure;
      Clock::duration wait = bystander ? kWaitForCause : 0s;
      if (signal != 0 && is_a_stop(failure.status)) wait = kWaitForSaves;
      deadline = std::min(deadline, Clock::now() + wait);
    }
  }
  return first;
}

std::optional<Failure> attempt(const std::vector<std::string>& command, int workers,
                               const Machines& machines) {
  std::atomic<bool> failed_elsewhere = false;
  Watch watch(machines.store, {"machine", machines.own, machines.count},
              [&](const Failure& /*failure*/) { failed_elsewhere = true; });
  std::optional<Failure> own;
  try {
    Children children;
    for (int local = 0; local < workers; ++local) {
      children.start(command, machines.first_rank + local, variables_for(machines, local, workers));
    }
    own = supervise(children, failed_elsewhere);
  } catch (const std::exception& error) {
    own = Failure{error.what()};
  }
  if (own && machines.count > 1) own->message = cat("machine ", machines.own, ": ", own->message);
  return watch.leave(own);
}

}  // namespace

std::optional<Failure> launch(const std::vector<std::string>& command, int workers,
                              const LaunchOptions& options) {
  for (int restarts = 0;; ++restarts) {
    const Machines machines = Machines::meet(options, workers, restarts);
    const DeferredStops stops;
    std::optional<Failure> failure = attempt(command, workers, machines);
    if (log::interactive()) log::status("");  // a worker's progress bar may be left
    if (!failure || restarts >= options.max_restarts || DeferredStops::pending() != 0 ||
        failure->status == kUserErrorStatus || is_a_stop(failure->status)) {
      return failure;
    }
    log::warning(cat(first_line(failure->message), "\nStarting again: restart ", restarts + 1,
                     " of ", options.max_restarts));
  }
}

}  // namespace quadriga
