#pragma once

#include <mutex>

#include "quadriga/base/log.h"
#include "quadriga/base/signals.h"
#include "quadriga/device/host.h"
#include "quadriga/device/lazy.h"
#include "quadriga/parallel/rank.h"
#include "quadriga/parallel/team.h"

namespace quadriga {

// The workers of one call into the library: a thread for each device or, under a launcher, this
// process as one rank. torch_xla.launch may make each of several threads one. Stop signals are
// deferred while it lives.
class Crew {
 public:
  // Under a launcher, returns once all ranks have come. One thread at a time has a crew, and its
  // callbacks may make another.
  Crew(DeviceOptions devices, const LaunchOptions& launch);

  // All ranks, whether they get a device or not.
  Communicator& processes() const { return *processes_; }

  // Runs `work` on each worker of this process. Thread 0 is the caller's. If workers fail, it
  // throws the cause, and not what the others made of it. Returns the first worker's result, on all
  // ranks.
  using Work = std::function<Value(Team& team, int thread)>;
  Value run(const Work& work) const;

 private:
  Value run_threads(const Work& work) const;

  Team join_launched() const;

  DeviceOptions devices_;
  std::optional<lazy::Runtime::Launched> launched_;
  log::Silence silence_;
  std::unique_lock<std::recursive_mutex> turn_;
  std::optional<Rank> rank_;
  std::optional<Store> store_;
  std::unique_ptr<Communicator> processes_;
  BorrowedHost host_;
  DeferredStops stops_;
};

}  // namespace quadriga
