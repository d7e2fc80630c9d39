#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "quadriga/base/files.h"
#include "quadriga/parallel/watch.h"

namespace quadriga {

// The worker processes of one machine. None outlives this object, or this process.
class Children {
 public:
  using Variables = std::map<std::string, std::string>;

  Children();
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;
  ~Children();

  // Starts `command` as the worker `rank`, with `variables` added to the environment.
  void start(std::vector<std::string> command, int rank, Variables variables);

  void send(int signal) const;
  bool any_running() const;
  // Collects those that have ended since the last call, and says how, if not well.
  std::vector<Failure> reap();

 private:
  struct Child {
    int rank;
    File report;
  };

  std::map<pid_t, Child> running_;
  std::set<pid_t> inherited_;  // such as the other end of a shell's process substitution
};

}  // namespace quadriga
