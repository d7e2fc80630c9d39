#include "quadriga/kernels/gpu.h"

#include <c10/core/DeviceGuard.h>

#include <atomic>
#include <map>
#include <mutex>
#include <numeric>

#include "quadriga/base/environment.h"
#include "quadriga/base/strings.h"
#include "quadriga/device/cuda.h"
#include "quadriga/device/devices.h"
#include "quadriga/device/paper.h"
#include "quadriga/kernels/common/jobs.h"

namespace quadriga::gpu {
namespace {

// kernels/cuda/numbers.h has these too.
static_assert(static_cast<int>(at::kHalf) == 5 && static_cast<int>(at::kFloat) == 6 &&
              static_cast<int>(at::kBFloat16) == 15);

std::function<cuda::Kernel(const cuda::Program&)> stand_in;
std::atomic<bool> is_left_to_twins = false;

bool is_cuda_with_kernels(const at::Tensor& tensor) {
  static const bool are_wanted = cuda::has_module() && variable("QUADRIGA_GPU_KERNELS") != "0";
  return are_wanted && !is_left_to_twins && acts_as(tensor) == c10::kCUDA;
}

bool has_known_type(const at::Tensor& tensor) {
  const at::ScalarType type = tensor.scalar_type();
  return type == at::kFloat || type == at::kHalf || type == at::kBFloat16;
}

cuda::Program program_of(const Launch& what) {
  std::vector<std::string> constants;
  for (const int constant : what.constants) constants.push_back(cat(constant));
  const std::string function = cat("quadriga::gpu::", what.function, "<", join(constants), ">");
  const std::string entry = cat("quadriga_", what.function);
  return {cat("#include \"quadriga/kernels/cuda/hardware.h\"\n", "#include \"quadriga/kernels/",
              what.file, "_cuda.cu\"\n", "template <class Job> Job job_of(void (*)(const Job&));\n",
              "using Job = decltype(job_of(&", function, "));\n", "QUADRIGA_ENTRY(", entry, ", ",
              what.threads, ", ", what.resident, ", ", function, ")\n"),
          entry, sources(), what.threads, what.shared_bytes};
}

const cuda::Kernel& kernel_for(c10::Device device, const Launch& what) {
  using Key = std::tuple<c10::DeviceIndex, std::string_view, c10::SmallVector<int, 6>>;
  static std::map<Key, cuda::Kernel> built;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  cuda::Kernel& kernel = built[{device.index(), what.function, what.constants}];
  if (!kernel) {
    kernel = device.is_cuda()
                 ? cuda::make_kernel(program_of(what), find_accelerators().at(device.index()))
                 : stand_in(program_of(what));
  }
  return kernel;
}

cuda::Product::Matrix matrix(const at::Tensor& tensor) {
  const bool transposed = tensor.stride(1) != 1;
  // The stride of a single row may be anything, and cuBLAS checks it all the same.
  const int64_t stride =
      std::max(tensor.stride(transposed ? 1 : 0), tensor.size(transposed ? 0 : 1));
  return {tensor.data_ptr(), tensor.scalar_type(), stride, transposed};
}

}  // namespace

bool is_aligned(const at::Tensor& tensor) {
  return tensor.storage_offset() * tensor.element_size() % 16 == 0;
}

bool has_kernels_for(const at::Tensor& tensor) {
  return (is_cuda_with_kernels(tensor) ||
          (stand_in && !is_left_to_twins && tensor.is_privateuseone())) &&
         has_known_type(tensor) && tensor.is_contiguous() && is_aligned(tensor) &&
         tensor.numel() > 0;
}

void leave_all_to_twins() { is_left_to_twins = true; }

void launch(c10::Device device, const Launch& what, const void* job) {
  if (Paper::has(device)) return;
  kernel_for(device, what)(
      {static_cast<unsigned>(what.blocks[0]), static_cast<unsigned>(what.blocks[1])}, job);
}

Columns::Columns(int64_t width, at::ScalarType widest, int most_threads, int64_t divisible)
    : count(static_cast<int>(std::gcd(std::gcd(width, divisible), widest == at::kFloat ? 4 : 8))),
      blocks(ceil_div(width / count, most_threads)) {
  constexpr int kWarp = 32;
  threads = kWarp * static_cast<int>(ceil_div(width / count, kWarp * blocks));
}

bool multiply(const at::Tensor& c, const at::Tensor& a, const at::Tensor& b, bool accumulate) {
  const at::ScalarType type = b.scalar_type();
  if (!is_cuda_with_kernels(c) || !has_known_type(b) || a.scalar_type() != type ||
      (c.scalar_type() != type && c.scalar_type() != at::kFloat) || a.numel() == 0 ||
      b.numel() == 0) {
    return false;
  }
  TORCH_CHECK(a.size(0) == c.size(0) && a.size(1) == b.size(0) && b.size(1) == c.size(1),
              "cannot multiply ", a.sizes(), " by ", b.sizes(), " into ", c.sizes());
  if (Paper::has(c.device())) return true;
  const c10::DeviceGuard guard(c.device());
  cuda::module().multiply(
      {c.size(0), c.size(1), a.size(1), matrix(a), matrix(b), matrix(c), accumulate});
  return true;
}

void stand_in_on_simulated_devices(std::function<cuda::Kernel(const cuda::Program&)> make) {
  stand_in = std::move(make);
  is_left_to_twins = false;
}

}  // namespace quadriga::gpu
