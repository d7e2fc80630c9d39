#include "quadriga/device/sim.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <sstream>

#include "quadriga/base/environment.h"
#include "quadriga/base/strings.h"

namespace quadriga::sim {
namespace {

constexpr int64_t kMemory = int64_t{16} << 30;
constexpr int kCapability = 80;

// As CUDA reads the list: up to its first entry that names no further device.
std::vector<int> visible_of(int count) {
  std::vector<int> numbers;
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) {
    numbers.resize(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }
  std::istringstream entries(list);
  for (std::string entry; std::getline(entries, entry, ',');) {
    const int64_t number = parse_integer(entry).value_or(-1);
    if (number < 0 || number >= count || std::ranges::contains(numbers, number)) break;
    numbers.push_back(static_cast<int>(number));
  }
  return numbers;
}

}  // namespace

std::optional<int> count_asked() { return number_variable("QUADRIGA_SIM_DEVICES", kMostDevices); }

std::vector<DeviceInfo> describe(int count) {
  std::vector<DeviceInfo> devices;
  for (const int number : visible_of(count)) {
    const auto index = static_cast<c10::DeviceIndex>(devices.size());
    devices.push_back({.device = {c10::DeviceType::PrivateUse1, index},
                       .name = cat("sim:", devices.size()),
                       .model = "simulated accelerator",
                       .uuid = cat("SIM-", number),
                       .memory = kMemory,
                       .capability = kCapability});
  }
  return devices;
}

}  // namespace quadriga::sim
