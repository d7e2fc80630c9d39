#pragma once

#include "quadriga/device/device_info.h"
#include "quadriga/device/memory_use.h"

namespace quadriga {

DeviceInfo host_device();

// Gives this process its part of the cores that `workers` share, and sets up its heap for training.
void prepare_host(int workers);

// For a run inside a program that is not ours. It ends what prepare_host has set.
class BorrowedHost {
 public:
  BorrowedHost();
  BorrowedHost(const BorrowedHost&) = delete;
  BorrowedHost& operator=(const BorrowedHost&) = delete;
  ~BorrowedHost();

 private:
  int threads_;
};

// This process's resident size.
MemoryUse host_memory_use();

// What the machine and the container have left. With a `cap` the user has said what the run may
// take, so other programs' use of the machine does not count.
int64_t free_host_memory(std::optional<int64_t> cap);

}  // namespace quadriga
