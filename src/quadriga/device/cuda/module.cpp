// Compiled against the CUDA headers in torch's own wheels, by the C++ compiler: nvcc is not needed.

#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>

#include "quadriga/device/cuda.h"

#if __has_include(<torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>)
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
using Nccl = c10d::ProcessGroupNCCL;
#else
#include <torch/csrc/distributed/c10d/nccl2/ProcessGroupNCCL.hpp>
using Nccl = c10d::nccl2::ProcessGroupNCCL;
#endif

namespace {

c10::intrusive_ptr<c10d::Backend> connect_nccl(const quadriga::Store::Handle& store, int rank,
                                               int size, c10::Device gpu,
                                               std::chrono::milliseconds patience) {
  const auto options = Nccl::Options::create();
  options->timeout = patience;
  c10::intrusive_ptr<c10d::Backend> group = c10::make_intrusive<Nccl>(store, rank, size, options);
  // Newer releases do not connect at the first collective, and older ones may find memory full
  // then.
  group->eagerConnectSingleDevice(gpu);
  return group;
}

quadriga::MemoryUse memory_use(c10::DeviceIndex index) {
  const auto all = c10::cuda::CUDACachingAllocator::getDeviceStats(index).allocated_bytes[0];
  return {all.current, all.peak};
}

void forbid_host_waits(bool forbidden) {
  using enum c10::cuda::SyncDebugMode;
  c10::cuda::warning_state().set_sync_debug_mode(forbidden ? L_ERROR : L_DISABLED);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const quadriga::cuda::Module quadriga_cuda{
    c10::cuda::CUDACachingAllocator::setMemoryFraction, connect_nccl, memory_use,
    forbid_host_waits};
