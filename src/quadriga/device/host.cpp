#include "quadriga/device/host.h"

#include <ATen/Parallel.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>

#include "quadriga/base/control_groups.h"
#include "quadriga/base/environment.h"
#include "quadriga/base/threads.h"
#include "quadriga/device/heap.h"

namespace quadriga {
namespace {

// What follows the colon in a line of one of the kernel's tables.
std::optional<std::string> entry_in(const char* table, const char* name) {
  std::ifstream lines(table);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(name)) return line.substr(line.find(':') + 2);
  }
  return std::nullopt;
}

int64_t size_in(const char* table, const char* name) {
  return std::stoll(entry_in(table, name).value_or("0")) * 1024;
}

std::atomic<int> borrowers = 0;

std::atomic<int>& usual_threads() {
  static std::atomic<int> count = at::get_num_threads();
  return count;
}

// Setting the number also stops MKL from using fewer threads for small products, for good.
void use_threads(int count) {
  if (count != at::get_num_threads()) at::set_num_threads(count);
}

}  // namespace

DeviceInfo host_device() {
  return {.name = "cpu",
          .model = entry_in("/proc/cpuinfo", "model name").value_or("CPU"),
          .uuid = "cpu",
          .memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
}

void prepare_host(int workers) {
  // LibTorch's default honours OMP_NUM_THREADS and counts physical cores, but knows nothing of a
  // container's quota. torchrun sets that variable to 1 whenever the user has not set it.
  const int share = std::max(usable_cores() / workers, 1);
  const bool from_torchrun =
      !variable("TORCHELASTIC_RUN_ID").empty() && variable("OMP_NUM_THREADS") == "1";
  use_threads(from_torchrun ? share : std::min<int>(share, usual_threads()));
  heap::keep_freed_memory();
}

BorrowedHost::BorrowedHost() : threads_(at::get_num_threads()) {
  usual_threads() = threads_;
  ++borrowers;
}

BorrowedHost::~BorrowedHost() {
  use_threads(threads_);
  if (--borrowers == 0) heap::release_freed_memory();
}

MemoryUse host_memory_use() {
  return {size_in("/proc/self/status", "VmRSS:"), size_in("/proc/self/status", "VmHWM:")};
}

int64_t free_host_memory(std::optional<int64_t> cap) {
  const int64_t free = size_in("/proc/meminfo", cap ? "MemTotal:" : "MemAvailable:");
  return std::min(free, control_groups::free_memory().value_or(free));
}

}  // namespace quadriga
