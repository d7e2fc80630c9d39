#include "quadriga/device/devices.h"

#include <ATen/Parallel.h>
#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>

#include "quadriga/base/error.h"
#include "quadriga/base/options.h"
#include "quadriga/base/strings.h"
#include "quadriga/base/threads.h"

namespace quadriga {

void DeviceOptions::declare(OptionSet& options) {
  options.add("devices", &devices,
              "One worker for each entry: auto, cpu, or cpu,cpu for two that share the cores.");
  options
      .add("nproc_per_node", &nproc_per_node,
           "Use this many of the devices. If there are fewer, the global batch is still that of "
           "this many.")
      .at_least(1)
      .at_most(65536);
}

Devices choose_devices(const DeviceOptions& options) {
  Devices chosen;
  for (const std::string& name : options.devices) {
    if (name != "cpu" && (name != "auto" || options.devices.size() > 1)) {
      throw UserError(cat("--devices: ", quote(name), " is not a device that this build can use"),
                      "It runs on the CPU. Give --devices cpu, or cpu,cpu for two workers.");
    }
    chosen.of_worker.emplace_back(c10::kCPU);
  }
  if (chosen.of_worker.empty()) chosen.of_worker.emplace_back(c10::kCPU);
  chosen.asked = options.nproc_per_node.value_or(std::ssize(chosen.of_worker));
  while (std::ssize(chosen.of_worker) > chosen.asked) chosen.of_worker.pop_back();
  return chosen;
}

void prepare_host(int workers) {
  // LibTorch's default honours OMP_NUM_THREADS and counts physical cores, but knows nothing of a
  // container's quota.
  at::set_num_threads(std::clamp(usable_cores() / workers, 1, at::get_num_threads()));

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
