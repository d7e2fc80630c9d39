#pragma once

#include "quadriga/kernels/cpu.h"
#include "quadriga/kernels/gpu.h"

namespace quadriga {

// Whether this tensor's device has kernels that take it. If not, an operation runs its plain twin.
inline bool has_kernels_for(const at::Tensor& tensor) {
  return cpu::has_kernels_for(tensor) || gpu::has_kernels_for(tensor);
}

// On the device of `beside`.
template <class Job>
void run(const Job& job, const at::Tensor& beside, const gpu::Launch& on_gpu) {
  if (acts_as(beside) == c10::kCPU) return cpu::run(job);
  gpu::launch(beside.device(), on_gpu, &job);
}

}  // namespace quadriga
