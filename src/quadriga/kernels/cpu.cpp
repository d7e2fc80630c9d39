#include "quadriga/kernels/cpu.h"

#include <ATen/Parallel.h>
#include <ATen/Version.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <memory>

namespace quadriga::cpu {

Isa isa() {
  static const Isa chosen = [] {
    const std::string capability = at::get_cpu_capability();
    if (capability == "AVX512") return Isa::kAvx512;
    return capability == "AVX2" ? Isa::kAvx2 : Isa::kNone;
  }();
  return chosen;
}

std::string describe_kernels() {
  if (isa() == Isa::kNone) return "plain ATen operations";
  return isa() == Isa::kAvx512 ? "AVX-512 kernels" : "AVX2 kernels";
}

bool has_kernels_for(const at::Tensor& tensor) {
  return isa() != Isa::kNone && acts_as(tensor) == c10::kCPU &&
         tensor.scalar_type() == at::kFloat && tensor.is_contiguous() && tensor.numel() > 0;
}

int threads() { return at::get_num_threads(); }

void parallel(int64_t count, c10::function_ref<void(int64_t)> body) {
  std::atomic<int64_t> next = 0;
  at::parallel_for(0, std::min<int64_t>(count, threads()), 1, [&](int64_t, int64_t) {
    for (int64_t task = next++; task < count; task = next++) body(task);
  });
}

void parallel_rows(int64_t rows, c10::function_ref<void(int64_t, int64_t)> body) {
  parallel(chunks_of(rows), [&](int64_t chunk) {
    const int64_t end = std::min(rows, (chunk + 1) * kChunkRows);
    for (int64_t row = chunk * kChunkRows; row < end; ++row) body(chunk, row);
  });
}

// In huge pages. The L2 cache is indexed by physical address, so a packed block that is scattered
// over small pages evicts parts of itself.
void* scratch_bytes(Scratch purpose, size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  struct Buffer {
    std::unique_ptr<void, decltype(&std::free)> memory{nullptr, std::free};
    size_t bytes = 0;
  };
  thread_local std::array<Buffer, static_cast<size_t>(Scratch::kCount)> buffers;
  Buffer& buffer = buffers.at(static_cast<size_t>(purpose));
  if (buffer.bytes < bytes) {
    const size_t rounded = (bytes + kHugePage - 1) / kHugePage * kHugePage;
    void* const memory = std::aligned_alloc(kHugePage, rounded);
    if (memory == nullptr) throw std::bad_alloc();
    madvise(memory, rounded, MADV_HUGEPAGE);
    buffer.memory.reset(memory);
    buffer.bytes = rounded;
  }
  return buffer.memory.get();
}

}  // namespace quadriga::cpu
