#pragma once

#include <string>
#include <vector>

#include "quadriga/device/device_info.h"
#include "quadriga/device/memory_use.h"
#include "quadriga/device/store.h"

namespace c10d {
class Backend;
}

// NVIDIA GPUs. The program links no CUDA library: it asks the driver what is there, and loads
// LibTorch's CUDA half only when a GPU is to be used.
namespace quadriga::cuda {

// None on a machine without GPUs. GPUs whose driver does not work are a UserError.
std::vector<DeviceInfo> find_gpus();

// Whether code built for `architectures` ("sm_75 sm_80 compute_90") runs on such a card.
bool runs_on(const std::string& architectures, int capability);

void open(const DeviceInfo& gpu);
// Of the GPU that was opened last.
int64_t free_memory();

// What needs CUDA's own headers to compile is a module beside the program: cuda/module.cpp.
struct Module {
  void (*limit_memory)(double share, c10::DeviceIndex index);
  c10::intrusive_ptr<c10d::Backend> (*connect_nccl)(const Store::Handle& store, int rank, int size,
                                                    c10::Device gpu,
                                                    std::chrono::milliseconds patience);
  MemoryUse (*memory_use)(c10::DeviceIndex index);
  void (*forbid_host_waits)(bool forbidden);  // for tests: each becomes an error
};

// False if the build found no such headers.
bool has_module();
const Module& module();

}  // namespace quadriga::cuda
