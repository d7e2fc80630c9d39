#include "quadriga/train/python_process.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <mutex>
#include <optional>
#include <system_error>

#include "quadriga/base/environment.h"
#include "quadriga/base/error.h"
#include "quadriga/base/signals.h"
#include "quadriga/base/strings.h"
#include "quadriga/build.h"

namespace quadriga {
namespace {

constexpr const char* kNeed = "Parquet, data sets and chat templates need Python";

// Gives 0, or the error's number. `channel` becomes the standard input.
int spawn_helper(std::string interpreter, int channel, pid_t& process) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, channel, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);

  // A terminal or a scheduler signals every process, and a run that is asked to stop still needs
  // its helper until it has saved.
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int signal : kStopSignals) sigaddset(&blocked, signal);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  // With -P, a user's datasets.py in the working folder is not taken for the package.
  std::array<std::string, 3> flags{"-P", "-m", "quadriga._helper"};
  const std::array<char*, 5> words{interpreter.data(), flags[0].data(), flags[1].data(),
                                   flags[2].data(), nullptr};
  const int error = posix_spawnp(&process, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

// One line of JSON goes each way on a socket. The helper ends itself when this side closes, which
// a parent-death signal could not do: that comes when the starting thread ends.
class Helper {
 public:
  Helper() = default;
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper() { stop(); }

  Json ask(const Json& request) {
    std::string line = request.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
    {
      const std::lock_guard lock(mutex_);
      if (failure_) std::rethrow_exception(failure_);
      try {
        line = exchange(line);
      } catch (...) {
        failure_ = std::current_exception();
        throw;
      }
    }
    return Json::parse(line);
  }

 private:
  std::string exchange(std::string_view request) {
    if (socket_ < 0) start();
    send(request);
    if (std::optional<std::string> reply = receive()) return std::move(*reply);
    const int status = stop();
    throw std::runtime_error(
        WIFSIGNALED(status) ? cat("the Python helper was stopped by signal ", WTERMSIG(status))
                            : cat("the Python helper ended with status ", WEXITSTATUS(status)));
  }

  void start() {
    const std::string interpreter = python_interpreter();
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot connect to Python");
    }
    socket_ = ends[0];
    pid_t process = 0;
    const int error = spawn_helper(interpreter, ends[1], process);
    close(ends[1]);
    if (error != 0) {
      throw UserError(cat(kNeed, ", and ", interpreter, " cannot be run: ", std::strerror(error)),
                      "Set QUADRIGA_PYTHON to a Python of 3.11 or newer, and in Quadriga's source "
                      "folder run: $QUADRIGA_PYTHON -m pip install .");
    }
    process_ = process;
    if (receive()) return;  // an empty line says that it is ready
    throw UserError(cat(kNeed, ", and ", interpreter, " cannot run the package quadriga"),
                    cat("In Quadriga's source folder, run: ", interpreter,
                        " -m pip install . Or name another Python in QUADRIGA_PYTHON."));
  }

  // Gives the helper's wait status.
  int stop() {
    if (socket_ >= 0) close(std::exchange(socket_, -1));
    int status = 0;
    if (process_ == 0) return status;
    kill(process_, SIGKILL);
    waitpid(std::exchange(process_, 0), &status, 0);
    return status;
  }

  // A failure shows as a missing reply.
  void send(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t put = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (put < 0 && errno != EINTR) return;
      if (put > 0) bytes.remove_prefix(put);
    }
  }

  std::optional<std::string> receive() const {
    std::string line;
    std::array<char, 16 << 10> block{};
    while (!line.ends_with('\n')) {
      const ssize_t got = read(socket_, block.data(), block.size());
      if (got == 0 || (got < 0 && errno != EINTR)) return std::nullopt;
      if (got > 0) line.append(block.data(), got);
    }
    return line;
  }

  std::mutex mutex_;
  std::exception_ptr failure_;
  int socket_ = -1;
  pid_t process_ = 0;
};

}  // namespace

std::string python_interpreter() {
  const std::string named = variable("QUADRIGA_PYTHON");
  return named.empty() ? build::kPython : named;
}

Python python_process() {
  return
      [helper = std::make_shared<Helper>()](const Json& request) { return helper->ask(request); };
}

}  // namespace quadriga
