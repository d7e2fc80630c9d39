#pragma once

#include <optional>
#include <string>
#include <vector>

// Under the command line, workers are processes. The launcher starts this program again for each
// of them and only watches: it prints the first failure, once, and stops the rest.
namespace quadriga {

// What a launched process knows of its place.
struct LaunchedWorker {
  int rank = 0;
  int size = 1;
  int meeting_descriptor = -1;
  int report_descriptor = -1;

  // Empty in a process that no launcher started.
  static std::optional<LaunchedWorker> from_environment();

  std::string meeting_file() const;

  // Hands `message` to the launcher and exits with `status`.
  [[noreturn]] void fail(const std::string& message, int status) const;
};

// The status of a worker that failed only because another did.
inline constexpr int kLostWorkerStatus = 75;

// Runs `workers` copies of this program with `arguments`, and returns the run's exit status.
int launch_workers(const std::vector<std::string>& arguments, int workers);

}  // namespace quadriga
