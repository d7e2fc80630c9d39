#include "quadriga/base/threads.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "quadriga/base/control_groups.h"

namespace quadriga {
namespace {

constexpr size_t kChunksPerThread = 16;

}  // namespace

std::vector<int> allowed_cores() {
  cpu_set_t mask;
  // The call fails on a machine with more cores than the mask has bits.
  const bool known = sched_getaffinity(0, sizeof mask, &mask) == 0;
  const int count = known ? CPU_SETSIZE : static_cast<int>(std::thread::hardware_concurrency());
  std::vector<int> cores;
  for (int core = 0; core < count; ++core) {
    if (!known || CPU_ISSET(core, &mask)) cores.push_back(core);
  }
  return cores;
}

int usable_cores() {
  const auto cores = static_cast<double>(allowed_cores().size());
  return std::max(
      1, static_cast<int>(std::min(cores, std::ceil(control_groups::cores().value_or(cores)))));
}

void for_each_index(size_t count, int threads, const std::function<void(size_t)>& body) {
  if (count == 0) return;
  const size_t workers = std::min<size_t>(count, std::max(threads, 1));
  const size_t chunk = std::max<size_t>(1, count / (workers * kChunksPerThread));
  std::atomic<size_t> next = 0;
  std::atomic<size_t> end = count;  // falls to the lowest index that has thrown
  std::mutex mutex;
  std::exception_ptr failure;

  const auto work = [&] {
    for (size_t first = next.fetch_add(chunk); first < end; first = next.fetch_add(chunk)) {
      for (size_t index = first; index < first + chunk && index < end; ++index) {
        try {
          body(index);
        } catch (...) {
          const std::lock_guard lock(mutex);
          if (index < end) {
            end = index;
            failure = std::current_exception();
          }
        }
      }
    }
  };
  {
    std::vector<std::jthread> pool;
    pool.reserve(workers - 1);
    while (pool.size() + 1 < workers) pool.emplace_back(work);
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace quadriga
