#pragma once

#include <array>
#include <csignal>
#include <stdexcept>

namespace quadriga {

// The signals with which a user or a scheduler asks a run to stop.
inline constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGUSR1};

constexpr int status_for_signal(int signal) { return 128 + signal; }

// The run has ended in good order because it was asked to.
class Stopped : public std::runtime_error {
 public:
  explicit Stopped(int signal);
  int signal() const { return signal_; }

 private:
  int signal_;
};

// While any exists, a stop signal is noted instead of ending the process. A second Ctrl-C still
// ends it at once.
class DeferredStops {
 public:
  DeferredStops();
  DeferredStops(const DeferredStops&) = delete;
  DeferredStops& operator=(const DeferredStops&) = delete;
  ~DeferredStops();

  // The signal noted, or 0.
  static int pending();
  // Whether it was Ctrl-C, which the terminal sends to the whole process group.
  static bool from_terminal();
};

}  // namespace quadriga
