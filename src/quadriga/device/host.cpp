#include "quadriga/device/host.h"

#include <ATen/Parallel.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "quadriga/base/environment.h"
#include "quadriga/base/threads.h"

namespace quadriga {
namespace {

std::string processor_name() {
  std::ifstream lines("/proc/cpuinfo");
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "CPU";
}

}  // namespace

DeviceInfo host_device() {
  return {.name = "cpu",
          .model = processor_name(),
          .uuid = "cpu",
          .memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
}

void prepare_host(int workers) {
  // LibTorch's default honours OMP_NUM_THREADS and counts physical cores, but knows nothing of a
  // container's quota. torchrun sets that variable to 1 whenever the user has not set it.
  const int share = std::max(usable_cores() / workers, 1);
  const bool from_torchrun =
      !variable("TORCHELASTIC_RUN_ID").empty() && variable("OMP_NUM_THREADS") == "1";
  at::set_num_threads(from_torchrun ? share : std::min(share, at::get_num_threads()));

  // By default glibc returns each large block to the kernel, and the next step faults it in again.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
}

int64_t peak_host_memory() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return int64_t{usage.ru_maxrss} * 1024;
}

}  // namespace quadriga
