#include "quadriga/parallel/children.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <iterator>
#include <system_error>

#include "quadriga/base/signals.h"
#include "quadriga/base/strings.h"
#include "quadriga/parallel/rank.h"

namespace quadriga {
namespace {

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "cannot start a worker");
  return result;
}

std::string path_of(int descriptor) { return cat("/proc/", getpid(), "/fd/", descriptor); }

File file_in_memory() {
  const int descriptor = checked(memfd_create("report", MFD_CLOEXEC));
  File file(path_of(descriptor), O_RDONLY);
  close(descriptor);
  return file;
}

std::set<pid_t> own_children() {
  std::ifstream list(cat("/proc/self/task/", getpid(), "/children"));
  return {std::istream_iterator<pid_t>(list), {}};
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const Children::Variables& variables) {
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(name + "=" + value);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!variables.contains({*entry, strchrnul(*entry, '=')})) entries.emplace_back(*entry);
  }
  return entries;
}

Failure failure_of(int rank, int wait_status, const std::string& report) {
  if (WIFEXITED(wait_status)) {
    const int status = WEXITSTATUS(wait_status);
    return {report.empty() ? cat("worker ", rank, " ended with status ", status) : report, status};
  }
  const int signal = WTERMSIG(wait_status);
  return {cat("worker ", rank, " was stopped by signal ", signal, " (", strsignal(signal), ")",
              signal == SIGKILL ? "\n  If the machine ran out of memory, use fewer workers or a "
                                  "smaller --micro_batch_tokens."
                                : ""),
          status_for_signal(signal)};
}

void end(pid_t process) {
  kill(process, SIGKILL);
  waitpid(process, nullptr, 0);
}

}  // namespace

Children::Children() : inherited_(own_children()) {
  std::signal(SIGCHLD, SIG_DFL);     // an inherited SIG_IGN would discard the workers' statuses
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // what a worker leaves running becomes this process's
}

Children::~Children() {
  send(SIGKILL);
  for (const auto& entry : running_) end(entry.first);
  for (bool found = true; std::exchange(found, false);) {
    for (const pid_t orphan : own_children()) {
      if (inherited_.contains(orphan)) continue;
      end(orphan);
      found = true;
    }
  }
}

void Children::start(std::vector<std::string> command, int rank, Variables variables) {
  File report = file_in_memory();
  variables[kReportVariable] = path_of(report.descriptor());
  std::vector<std::string> environment = environment_with(variables);
  const std::vector<char*> words = pointers_to(command);
  const std::vector<char*> entries = pointers_to(environment);

  const pid_t launcher = getpid();
  const pid_t process = checked(fork());
  if (process == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const int signal : kStopSignals) std::signal(signal, SIG_DFL);
    if (getppid() == launcher) execvpe(words[0], words.data(), entries.data());
    _exit(127);  // as from a shell
  }
  running_.emplace(process, Child{rank, std::move(report)});
}

void Children::send(int signal) const {
  for (const auto& entry : running_) kill(entry.first, signal);
}

bool Children::any_running() const { return !running_.empty(); }

std::vector<Failure> Children::reap() {
  std::vector<Failure> failures;
  int wait_status = 0;
  for (pid_t ended = 0; (ended = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
    inherited_.erase(ended);
    const auto entry = running_.extract(ended);
    if (entry.empty() || wait_status == 0) continue;
    const Child& child = entry.mapped();
    failures.push_back(
        failure_of(child.rank, wait_status, read_file(path_of(child.report.descriptor()))));
  }
  return failures;
}

}  // namespace quadriga
