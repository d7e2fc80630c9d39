#pragma once

#include "quadriga/device/communicator.h"
#include "quadriga/device/device_info.h"

namespace quadriga {

// One worker's lazy device, among those of all workers. Sums are part of a program, so every worker
// must record the same one from its last run() to the next.
class Replicas {
 public:
  // All workers make theirs together.
  Replicas(const DeviceInfo& device, Communicator& workers);

  c10::Device device() const { return device_; }
  void sum(const std::vector<at::Tensor>& tensors);
  void run();

 private:
  c10::Device device_;
  Communicator& workers_;
  std::vector<std::string> uuids_;
  bool has_sums_ = false;
};

}  // namespace quadriga
