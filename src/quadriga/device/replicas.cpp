#include "quadriga/device/replicas.h"

#include <utility>

#include "quadriga/device/lazy.h"

namespace quadriga {

Replicas::Replicas(const DeviceInfo& device, Communicator& workers)
    : device_(device.device), workers_(workers) {
  for (const Value& uuid : workers.gather(device.uuid)) uuids_.push_back(uuid.as<std::string>());
}

void Replicas::sum(const std::vector<at::Tensor>& tensors) {
  if (uuids_.size() == 1) return;
  lazy::runtime().sum(tensors, uuids_);
  has_sums_ = true;
}

// Workers meet on the host first, where a failed one is noticed. On the device a sum would wait for
// it without end or, on XLA's CPU back end, end the process if a worker is ten seconds late.
void Replicas::run() {
  lazy::Runtime& runtime = lazy::runtime();
  if (!std::exchange(has_sums_, false)) return runtime.run(device_);
  runtime.wait(device_);
  workers_.wait_for_all();
  runtime.run(device_);
  workers_.wait_for_all();  // until all have started it, none may do what could hold another up
}

}  // namespace quadriga
