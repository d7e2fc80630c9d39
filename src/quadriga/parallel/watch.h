#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "quadriga/device/store.h"

namespace quadriga {

// Why a process ends: its message, without "error:", and its exit status.
struct Failure {
  std::string message;
  int status = 1;
};

// The status of a failure that only says who was lost, and not why. A command ends with 1 instead.
inline constexpr int kLostWorkerStatus = 75;

// Spreads the first failure among the members of a run: its launchers or, under a launcher that is
// not Quadriga's, its ranks. Each sends a heartbeat through the store from a thread of its own, so
// a member that is merely slow is never taken for dead. A cut link closes no socket, and only this
// notices it.
class Watch {
 public:
  static constexpr std::chrono::seconds kLongestSilence{6};

  struct Members {
    std::string noun;  // "machine", "rank"
    int own = 0;
    int count = 1;
  };

  // All members have met. `on_failure` is called from another thread, at most once, unless this
  // member is leaving with a cause of its own.
  Watch(const Store& store, const Members& members, std::function<void(const Failure&)> on_failure);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  // Ends this member's part, well or with its own failure, and returns the run's first failure.
  // One that only lost contact first gives the real cause time to be known.
  // Member 0, on whose machine the store is, stays until the others have left or have heard.
  std::optional<Failure> leave(const std::optional<Failure>& own = std::nullopt);

 private:
  class Shared;
  std::shared_ptr<Shared> shared_;  // with threads, one of which may never return from the network
};

}  // namespace quadriga
