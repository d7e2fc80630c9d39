#include "quadriga/device/lazy.h"

#include <ATen/ops/scalar_tensor.h>

#include <atomic>
#include <mutex>

#include "quadriga/base/environment.h"
#include "quadriga/base/error.h"

namespace quadriga {

bool DeviceInfo::is_lazy() const { return lazy::has(device); }

namespace lazy {
namespace {

struct Provider {
  std::atomic<c10::DeviceType> kind = c10::kXLA;
  std::mutex mutex;
  std::function<std::unique_ptr<Runtime>()> make;
  std::unique_ptr<Runtime> made;
};

// Never destroyed, since Python has ended by then.
Provider& provider() {
  static auto& only = *new Provider;
  return only;
}

}  // namespace

void provide(c10::DeviceType kind, std::function<std::unique_ptr<Runtime>()> make) {
  const std::scoped_lock lock(provider().mutex);
  provider().kind = kind;
  provider().make = std::move(make);
  provider().made.reset();
}

Runtime& runtime() {
  const std::scoped_lock lock(provider().mutex);
  if (!provider().make) {
    throw UserError("XLA's devices need Python, and this program has none",
                    "Use the quadriga command or the Python package, or name other devices.");
  }
  if (!provider().made) provider().made = provider().make();
  return *provider().made;
}

bool has(c10::Device device) { return device.type() == provider().kind; }

bool is_under_launcher() { return !variable("PJRT_LOCAL_PROCESS_COUNT").empty(); }

// It travels with a dimension: XLA compiles a bare 0 or 1 in, and merges bare scalars that happen
// to be equal.
at::Tensor varying(double number, const at::Tensor& beside) {
  const at::Tensor scalar = at::scalar_tensor(number, beside.scalar_type());
  return has(beside.device()) ? scalar.unsqueeze(0).to(beside.device()).squeeze(0) : scalar;
}

}  // namespace lazy
}  // namespace quadriga
