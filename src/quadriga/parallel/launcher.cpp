#include "quadriga/parallel/launcher.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <system_error>
#include <thread>

#include "quadriga/base/files.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

constexpr const char* kVariable = "QUADRIGA_WORKER";
constexpr int kSignalStatus = 128;

int checked(int result, const char* action) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), action);
  return result;
}

// A file in memory that workers inherit. It opens no port, and is gone with its last holder.
int shared_file() { return checked(memfd_create("quadriga", 0), "cannot start workers"); }

std::string path_of(int descriptor) { return cat("/proc/self/fd/", descriptor); }

struct Child {
  pid_t process = 0;  // 0 once it has ended
  LaunchedWorker place;
  int wait_status = 0;

  bool lost_contact() const {
    return WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == kLostWorkerStatus;
  }
};

pid_t start(std::vector<std::string> arguments, const LaunchedWorker& place) {
  const fs::path program = fs::read_symlink("/proc/self/exe");
  arguments.insert(arguments.begin(), program.string());
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  const std::string value =
      cat(place.rank, " ", place.size, " ", place.meeting_descriptor, " ", place.report_descriptor);
  setenv(kVariable, value.c_str(), 1);

  const pid_t launcher = getpid();
  const pid_t process = checked(fork(), "cannot start a worker");
  if (process > 0) return process;
  // No worker outlives its launcher, however that ends.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() == launcher) execv(program.c_str(), pointers.data());
  _exit(1);
}

// The worker whose failure came first, or null once all have succeeded. Others may notice a death
// before the launcher does, so one that only lost contact waits a moment for the real cause.
const Child* first_failure(std::vector<Child>& children) {
  using Clock = std::chrono::steady_clock;
  const Child* bystander = nullptr;
  Clock::time_point deadline;
  for (size_t running = children.size(); running > 0;) {
    int wait_status = 0;
    const pid_t ended = checked(waitpid(-1, &wait_status, bystander != nullptr ? WNOHANG : 0),
                                "cannot wait for workers");
    if (ended == 0) {
      if (Clock::now() > deadline) break;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      continue;
    }
    for (Child& child : children) {
      if (child.process != ended) continue;
      --running;
      child.process = 0;
      child.wait_status = wait_status;
      if (wait_status != 0 && !child.lost_contact()) return &child;
      if (wait_status != 0 && bystander == nullptr) {
        bystander = &child;
        deadline = Clock::now() + std::chrono::seconds(3);
      }
    }
  }
  return bystander;
}

int report(const Child& failed) {
  if (log::interactive()) log::status("");  // a worker's progress bar may be left
  if (WIFSIGNALED(failed.wait_status)) {
    const int signal = WTERMSIG(failed.wait_status);
    log::info(cat("error: worker ", failed.place.rank, " was stopped by signal ", signal, " (",
                  strsignal(signal), ")",
                  signal == SIGKILL ? "\n  If the machine ran out of memory, use fewer workers or "
                                      "a smaller --micro_batch_tokens."
                                    : ""));
    return kSignalStatus + signal;
  }
  const int status = WEXITSTATUS(failed.wait_status);
  const std::string message = read_file(path_of(failed.place.report_descriptor));
  log::info(message.empty()
                ? cat("error: worker ", failed.place.rank, " ended with status ", status)
                : message);
  return failed.lost_contact() ? 1 : status;
}

}  // namespace

std::optional<LaunchedWorker> LaunchedWorker::from_environment() {
  const char* value = std::getenv(kVariable);
  if (value == nullptr) return std::nullopt;
  LaunchedWorker place;
  std::istringstream(value) >> place.rank >> place.size >> place.meeting_descriptor >>
      place.report_descriptor;
  return place;
}

std::string LaunchedWorker::meeting_file() const { return path_of(meeting_descriptor); }

void LaunchedWorker::fail(const std::string& message, int status) const {
  std::ignore = write(report_descriptor, message.data(), message.size());
  _exit(status);
}

int launch_workers(const std::vector<std::string>& arguments, int workers) {
  std::signal(SIGCHLD, SIG_DFL);  // an inherited SIG_IGN would discard the workers' statuses
  const int meeting = shared_file();
  std::vector<Child> children;
  for (int rank = 0; rank < workers; ++rank) {
    const LaunchedWorker place{rank, workers, meeting, shared_file()};
    children.push_back({start(arguments, place), place});
  }
  const Child* failed = first_failure(children);
  for (const Child& child : children) {
    if (child.process == 0) continue;
    kill(child.process, SIGKILL);
    waitpid(child.process, nullptr, 0);
  }
  return failed != nullptr ? report(*failed) : 0;
}

}  // namespace quadriga
