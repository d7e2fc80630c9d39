#include "quadriga/device/heap.h"

#include <c10/core/CPUAllocator.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "quadriga/device/host.h"

namespace quadriga::heap {
namespace {

constexpr size_t kSmallestWatched = 1 << 16;
// For all that is not watched.
constexpr int64_t kSpare = 8 << 20;

const auto kPage = static_cast<size_t>(sysconf(_SC_PAGESIZE));

// Those that using the block will add to the resident size.
int64_t absent_bytes(void* block, size_t bytes) {
  const size_t before = reinterpret_cast<uintptr_t>(block) % kPage;
  std::vector<unsigned char> pages((before + bytes) / kPage);
  mincore(static_cast<char*>(block) - before, pages.size() * kPage, pages.data());
  return static_cast<int64_t>(kPage) *
         std::ranges::count_if(pages, [](auto page) { return (page & 1) == 0; });
}

struct BoundedAllocator final : c10::Allocator {
  std::atomic<int64_t> bound = INT64_MAX;

  c10::DataPtr allocate(size_t bytes) override {
    c10::DataPtr block = c10::GetDefaultCPUAllocator()->allocate(bytes);
    const int64_t absent = bytes < kSmallestWatched ? 0 : absent_bytes(block.get(), bytes);
    if (absent == 0) return block;
    const auto needed = [&] { return host_memory_use().now + absent + kSpare; };
    if (needed() < bound / 4 * 3) return block;
    if (needed() > bound) malloc_trim(0);
    // If it is all in use, trying again for each tensor would only cost time.
    if (const int64_t least = needed(); least > bound) bound = least + least / 32;
    // Or the next count would miss a buffer that is filled later, as by a collective.
    for (size_t at = 0; at < bytes; at += kPage) static_cast<char*>(block.get())[at] = 0;
    return block;
  }
  c10::DeleterFnPtr raw_deleter() const override {
    return c10::GetDefaultCPUAllocator()->raw_deleter();
  }
  void copy_data(void* to, const void* from, size_t count) const override {
    default_copy_data(to, from, count);
  }
};

}  // namespace

void keep_freed_memory() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
}

void release_freed_memory() {
  constexpr int kMostMappings = 1 << 16;
  constexpr int kLargestInHeap = 32 << 20;
  mallopt(M_MMAP_MAX, kMostMappings);
  mallopt(M_MMAP_THRESHOLD, kLargestInHeap);
  mallopt(M_TRIM_THRESHOLD, 2 * kLargestInHeap);
  malloc_trim(0);
}

void hold_to(int64_t bytes) {
  static auto& allocator = *new BoundedAllocator;  // tensors are made until the very end
  allocator.bound = bytes;
  c10::SetCPUAllocator(&allocator);
}

}  // namespace quadriga::heap
