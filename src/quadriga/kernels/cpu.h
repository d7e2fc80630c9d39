#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include <string>

#include "quadriga/device/paper.h"
#include "quadriga/kernels/common/jobs.h"

namespace quadriga {

// For a job: the data of a contiguous tensor, or null for an undefined one.
template <class T = float>
T* data(const at::Tensor& tensor) {
  if (!tensor.defined()) return nullptr;
  TORCH_INTERNAL_ASSERT(tensor.is_contiguous());
  if constexpr (std::is_void_v<T>) {
    return tensor.data_ptr();
  } else {
    return tensor.data_ptr<T>();
  }
}

}  // namespace quadriga

// What the CPU kernels share. A job's `template <Isa> void run() const` is defined in an *_cpu.cpp
// file that is compiled once for each instruction set. Those files touch no tensor and no
// container: the linker keeps one copy of each inline function, and it could keep one with
// instructions that the machine lacks.
namespace quadriga::cpu {

// LibTorch's choice for this machine, which ATEN_CPU_CAPABILITY can lower.
Isa isa();
std::string describe_kernels();

// Whether the kernels take `tensor`. If not, an operation runs its plain twin.
bool has_kernels_for(const at::Tensor& tensor);

template <class Job>
void run([[maybe_unused]] const Job& job) {
#ifdef __x86_64__
  if (Paper::is_in_use()) return;
  if (isa() == Isa::kAvx512) {
    job.template run<Isa::kAvx512>();
  } else {
    job.template run<Isa::kAvx2>();
  }
#endif
}

int threads();

// Runs tasks 0 to count - 1 on LibTorch's threads, each taking the next as it becomes free.
void parallel(int64_t count, c10::function_ref<void(int64_t task)> body);

// Sums over rows are kept by chunk and added up in order, so that they do not depend on which
// thread took which chunk, or on how many threads there are.
inline constexpr int64_t kChunkRows = 32;
constexpr int64_t chunks_of(int64_t rows) { return ceil_div(rows, kChunkRows); }
void parallel_rows(int64_t rows, c10::function_ref<void(int64_t chunk, int64_t row)> body);

// This thread's own aligned buffer for one purpose, valid until it asks for that purpose again.
enum class Scratch : uint8_t { kPackedA, kPackedB, kKernel, kCount };
void* scratch_bytes(Scratch purpose, size_t bytes);
template <class T = float>
T* scratch(Scratch purpose, int64_t count) {
  return static_cast<T*>(scratch_bytes(purpose, count * sizeof(T)));
}

}  // namespace quadriga::cpu
