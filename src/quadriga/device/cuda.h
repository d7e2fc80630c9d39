#pragma once

#include <c10/core/ScalarType.h>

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

// A library beside the LibTorch that is running, wherever that lies.
void* load_from_torch(const char* name);

void open(const DeviceInfo& gpu);
// Of the GPU that was opened last.
int64_t free_memory();

// c [m, n] = a [m, k] x b [k, n], plus c itself if `accumulate`, summed in fp32. Each is stored by
// rows, as it is or transposed. a and b have one type, and c has that or fp32.
struct Product {
  struct Matrix {
    void* data;
    c10::ScalarType type;
    int64_t stride;
    bool transposed;
  };
  int64_t m, n, k;
  Matrix a, b, c;
  bool accumulate;
};

// What needs CUDA's own headers to compile is a module beside the program: cuda/module.cpp.
struct Module {
  void (*limit_memory)(double share, c10::DeviceIndex index);
  c10::intrusive_ptr<c10d::Backend> (*connect_nccl)(const Store::Handle& store, int rank, int size,
                                                    c10::Device gpu,
                                                    std::chrono::milliseconds patience);
  MemoryUse (*memory_use)(c10::DeviceIndex index);
  void* (*current_stream)(c10::DeviceIndex index);
  void (*multiply)(const Product& product);   // on the current device
  void (*forbid_host_waits)(bool forbidden);  // for tests: each becomes an error
};

// False if the build found no such headers.
bool has_module();
const Module& module();

}  // namespace quadriga::cuda
