#include "cli/inventory.h"

#include <iomanip>
#include <iostream>

#include "quadriga/base/sizes.h"
#include "quadriga/base/strings.h"
#include "quadriga/base/threads.h"
#include "quadriga/device/devices.h"
#include "quadriga/device/host.h"
#include "quadriga/kernels/cpu.h"

namespace quadriga {
namespace {

void print(const DeviceInfo& device, const std::vector<std::string>& facts) {
  std::cout << std::left << std::setw(8) << device.name << device.model << ", "
            << size_text(device.memory) << "\n        " << join(facts, "; ") << '\n'
            << std::flush;
}

std::vector<std::string> facts_of(const DeviceInfo& device) {
  if (!device.fault.empty()) return {"cannot be used: " + device.fault, device.uuid};
  return {device.has_bf16() ? "fp32, fp16, bf16" : "fp32, fp16",
          cat("compute capability ", device.capability / 10, ".", device.capability % 10,
              device.device.is_cuda() && device.has_flash_attention() ? ", flash attention" : ""),
          device.uuid};
}

}  // namespace

void print_devices() {
  print(host_device(), {"fp32", counted(usable_cores(), "usable core"), cpu::describe_kernels()});
  for (const DeviceInfo& device : find_accelerators()) print(device, facts_of(device));
}

}  // namespace quadriga
