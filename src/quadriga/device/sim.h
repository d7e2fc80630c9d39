#pragma once

#include <optional>
#include <vector>

#include "quadriga/device/device_info.h"
#include "quadriga/device/memory_use.h"

// Simulated accelerators. They compute on the CPU, slowly, and fail as GPUs do: on tensors from
// different devices, on a device that is not there, and when their memory is full.
namespace quadriga::sim {

inline constexpr int kMostDevices = 64;

// QUADRIGA_SIM_DEVICES
std::optional<int> count_asked();

// Those of a machine with `count` that CUDA_VISIBLE_DEVICES leaves.
std::vector<DeviceInfo> describe(int count);

// The first call takes LibTorch's one slot for a back end from outside.
void open(const DeviceInfo& device);

MemoryUse memory_use(c10::Device device);

// For tests: after this many more allocations, one fails; -1 for none. Returns whether an earlier
// fault was still to come.
bool set_fault(c10::Device device, int64_t allocations);

// How often a GPU would have made the host wait for it so far.
int64_t host_waits();

}  // namespace quadriga::sim
