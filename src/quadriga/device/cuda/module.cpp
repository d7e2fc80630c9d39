// Compiled against the CUDA headers in torch's own wheels, by the C++ compiler: nvcc is not needed.

#include <ATen/cuda/CUDAContextLight.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>
#include <dlfcn.h>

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

void* current_stream(c10::DeviceIndex index) {
  return c10::cuda::getCurrentCUDAStream(index).stream();
}

// cuBLAS stores by columns, so it is asked for the transpose. Through ATen a call would take longer
// than many of these products do.
void multiply(const quadriga::cuda::Product& product) {
  using Gemm = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                                  int, const void*, const void*, cudaDataType, int, const void*,
                                  cudaDataType, int, const void*, void*, cudaDataType, int,
                                  cublasComputeType_t, cublasGemmAlgo_t);
  static const auto gemm = reinterpret_cast<Gemm>(dlsym(RTLD_DEFAULT, "cublasGemmEx"));
  const auto& [m, n, k, a, b, c, accumulate] = product;
  const auto turn = [](const auto& matrix) {
    return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  };
  const auto type = [](const auto& matrix) {
    if (matrix.type == c10::kFloat) return CUDA_R_32F;
    return matrix.type == c10::kHalf ? CUDA_R_16F : CUDA_R_16BF;
  };
  const float alpha = 1;
  const float beta = accumulate ? 1 : 0;
  const cublasStatus_t status =
      gemm(at::cuda::getCurrentCUDABlasHandle(), turn(b), turn(a), n, m, k, &alpha, b.data, type(b),
           b.stride, a.data, type(a), a.stride, &beta, c.data, type(c), c.stride,
           CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  TORCH_CHECK(status == CUBLAS_STATUS_SUCCESS, "cuBLAS gives error ", static_cast<int>(status),
              " for a product of ", m, " x ", k, " and ", k, " x ", n);
}

void forbid_host_waits(bool forbidden) {
  using enum c10::cuda::SyncDebugMode;
  c10::cuda::warning_state().set_sync_debug_mode(forbidden ? L_ERROR : L_DISABLED);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const quadriga::cuda::Module quadriga_cuda{
    c10::cuda::CUDACachingAllocator::setMemoryFraction,
    connect_nccl,
    memory_use,
    current_stream,
    multiply,
    forbid_host_waits};
