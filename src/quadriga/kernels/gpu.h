#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/SmallVector.h>

#include <string_view>

#include "quadriga/device/cuda/code.h"

// The host's side of the GPU kernels. Each is a function template in an *_cuda.cu file, whose
// constants are whole numbers and whose one argument is a job.
namespace quadriga::gpu {

// Whether the kernels take `tensor`. QUADRIGA_GPU_KERNELS=0 leaves everything to the twins.
bool has_kernels_for(const at::Tensor& tensor);
// As that variable does, from now on.
void leave_all_to_twins();
// For loads of 16 bytes.
bool is_aligned(const at::Tensor& tensor);

inline int type_of(const at::Tensor& tensor) { return static_cast<int>(tensor.scalar_type()); }

struct Launch {
  std::string_view file, function;
  c10::SmallVector<int, 6> constants;
  int threads;
  std::array<int64_t, 2> blocks;
  int shared_bytes = 512;  // what a sum over a block takes
  int resident = 0;  // blocks that a multiprocessor should have registers for, if that is known
};

void launch(c10::Device device, const Launch& what, const void* job);

// A row's columns, dealt out to threads `count` neighbours at a time, in as few equal blocks as can
// be. `count` divides the width and `divisible`, and makes a load of up to 16 bytes of `widest`.
struct Columns {
  static constexpr int kThreads = 128;

  Columns(int64_t width, at::ScalarType widest, int most_threads = kThreads, int64_t divisible = 0);

  int count, threads;
  int64_t blocks;
};

// As quadriga::multiply, by cuBLAS. False if these are not for it, and nothing was done.
bool multiply(const at::Tensor& c, const at::Tensor& a, const at::Tensor& b, bool accumulate);

// The text of every file that a kernel may include.
std::span<const cuda::Header> sources();

// For tests: from now on simulated devices take the kernels too, as `make` builds them.
void stand_in_on_simulated_devices(std::function<cuda::Kernel(const cuda::Program&)> make);

}  // namespace quadriga::gpu
