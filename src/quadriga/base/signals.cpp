#include "quadriga/base/signals.h"

#include <atomic>
#include <cstring>
#include <mutex>

#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

std::atomic<int> noted = 0;
std::atomic<bool> interrupted = false;
std::mutex mutex;
int holders = 0;
std::array<struct sigaction, kStopSignals.size()> earlier;

void note(int signal, siginfo_t* origin, void* /*context*/) {
  if (origin->si_code == SI_KERNEL && interrupted.exchange(true)) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
  noted = signal;
}

}  // namespace

Stopped::Stopped(int signal)
    : std::runtime_error(
          cat("stopped by SIG", sigabbrev_np(signal), "\n  Run the same command again to go on.")),
      signal_(signal) {}

DeferredStops::DeferredStops() {
  const std::scoped_lock lock(mutex);
  if (holders++ > 0) return;
  noted = 0;
  interrupted = false;
  struct sigaction action{};
  action.sa_sigaction = note;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (size_t i = 0; i < kStopSignals.size(); ++i) sigaction(kStopSignals[i], &action, &earlier[i]);
}

DeferredStops::~DeferredStops() {
  const std::scoped_lock lock(mutex);
  if (--holders > 0) return;
  for (size_t i = 0; i < kStopSignals.size(); ++i) sigaction(kStopSignals[i], &earlier[i], nullptr);
  noted = 0;
}

int DeferredStops::pending() { return noted; }

bool DeferredStops::from_terminal() { return interrupted; }

}  // namespace quadriga
