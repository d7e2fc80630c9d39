#pragma once

#include <c10/core/ScalarType.h>

#include <optional>
#include <string>
#include <vector>

#include "quadriga/base/error.h"
#include "quadriga/device/device_info.h"
#include "quadriga/device/memory_use.h"

namespace quadriga {

class OptionSet;

struct DeviceOptions {
  std::vector<std::string> devices{"auto"};
  std::optional<int64_t> nproc_per_node;
  std::optional<int64_t> tpu_num_cores;
  bool use_cpu = false;
  std::string device_memory;

  void declare(OptionSet& options);

  std::optional<int64_t> workers_asked() const {
    return tpu_num_cores ? tpu_num_cores : nproc_per_node;
  }
  bool asks_for_xla() const;
};

struct PrecisionOptions {
  bool bf16 = false;
  bool fp16 = false;

  void declare(OptionSet& options);
  void check() const;

  // The type of matrix products on `device`. Weights, gradients and moments are always fp32.
  c10::ScalarType type_on(const DeviceInfo& device) const;
  // For one worker, whose GPUs all do or all do not.
  bool uses_flash_attention_on(const std::vector<DeviceInfo>& devices) const;
};

// The GPUs that this process can see, usable or not, or the simulated ones in their place.
std::vector<DeviceInfo> find_accelerators();

// One device for each worker of this machine. A device that is absent or unusable is a UserError.
std::vector<DeviceInfo> choose_devices(const DeviceOptions& options);

// Makes `device` ready for tensors, and this thread's current one.
void open_device(const DeviceInfo& device);

// These two are for a device that is open. On the host the second counts the whole process.
int64_t free_memory(const DeviceInfo& device);
MemoryUse memory_use(const DeviceInfo& device);

// For a lack of memory that nothing can be done about.
UserError less_memory_than_planned(const c10::OutOfMemoryError& error);

}  // namespace quadriga
