#pragma once

#include <c10/core/Device.h>

#include <algorithm>
#include <optional>
#include <string>

namespace quadriga {

// What is known of a device without using it.
struct DeviceInfo {
  c10::Device device = c10::kCPU;
  std::string name;   // as --devices spells it
  std::string model;  // as its maker does
  std::string uuid;   // the same in every process, whatever CUDA_VISIBLE_DEVICES hides
  int64_t memory = 0;
  std::optional<int64_t> cap;  // from --device_memory
  int capability = 0;          // NVIDIA's compute capability: 75 for 7.5
  std::string fault;           // why it cannot be used

  bool is_host() const { return device.is_cpu(); }
  bool is_lazy() const;
  // A simulated device has whatever it is given.
  int64_t usable_memory() const {
    return device.is_cuda() ? std::min(memory, cap.value_or(memory)) : cap.value_or(memory);
  }
  // Among GPUs, both came with Ampere.
  bool has_bf16() const { return capability >= 80 || is_lazy(); }
  bool has_flash_attention() const { return capability >= 80; }
};

}  // namespace quadriga
