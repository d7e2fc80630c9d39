#include "quadriga/base/threads.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <exception>
#include <filesystem>
#include <fstream>
#include <limits>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace quadriga {
namespace {

namespace fs = std::filesystem;

constexpr double kUnlimited = std::numeric_limits<double>::infinity();
constexpr size_t kChunksPerThread = 16;

// One control group's quota, in cores. No limit is spelt "max" in version 2 and -1 in version 1.
double quota_of(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : kUnlimited;
}

// The tightest quota from the root of the hierarchy down to this process's group.
double cpu_quota() {
  double cores = kUnlimited;
  std::ifstream groups("/proc/self/cgroup");
  // Lines are "id:controllers:path"; that of version 2 names no controller.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    fs::path group = fs::path("/sys/fs/cgroup") / controllers;
    cores = std::min(cores, quota_of(group));
    for (const fs::path& name : fs::path(path).relative_path()) {
      group /= name;
      cores = std::min(cores, quota_of(group));
    }
  }
  return cores;
}

}  // namespace

std::vector<int> allowed_cores() {
  cpu_set_t mask;
  // The call fails on a machine with more cores than the mask has bits.
  const bool known = sched_getaffinity(0, sizeof mask, &mask) == 0;
  const int count = known ? CPU_SETSIZE : static_cast<int>(std::thread::hardware_concurrency());
  std::vector<int> cores;
  for (int core = 0; core < count; ++core) {
    if (!known || CPU_ISSET(core, &mask)) cores.push_back(core);
  }
  return cores;
}

int usable_cores() {
  const auto cores = static_cast<double>(allowed_cores().size());
  return std::max(1, static_cast<int>(std::min(cores, std::ceil(cpu_quota()))));
}

void for_each_index(size_t count, int threads, const std::function<void(size_t)>& body) {
  if (count == 0) return;
  const size_t workers = std::min<size_t>(count, std::max(threads, 1));
  const size_t chunk = std::max<size_t>(1, count / (workers * kChunksPerThread));
  std::atomic<size_t> next = 0;
  std::atomic<size_t> end = count;  // falls to the lowest index that has thrown
  std::mutex mutex;
  std::exception_ptr failure;

  const auto work = [&] {
    for (size_t first = next.fetch_add(chunk); first < end; first = next.fetch_add(chunk)) {
      for (size_t index = first; index < first + chunk && index < end; ++index) {
        try {
          body(index);
        } catch (...) {
          const std::lock_guard lock(mutex);
          if (index < end) {
            end = index;
            failure = std::current_exception();
          }
        }
      }
    }
  };
  {
    std::vector<std::jthread> pool;
    pool.reserve(workers - 1);
    while (pool.size() + 1 < workers) pool.emplace_back(work);
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace quadriga
