#include "quadriga/device/cuda.h"

#include <ATen/DeviceAccelerator.h>
#include <ATen/ops/ones.h>
#include <dlfcn.h>
#include <link.h>

#include <array>
#include <iomanip>

#include "quadriga/base/error.h"
#include "quadriga/base/files.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/build.h"
#include "quadriga/device/cuda/driver.h"
#include "quadriga/device/host.h"

namespace quadriga::cuda {
namespace {

std::string fault_of(int capability, int driver_version) {
  const std::string torch = cat("torch ", build::kTorchVersion);
  if (build::kCudaMajor == 0) return cat(torch, " was built without CUDA");
  if (!runs_on(build::kCudaArchitectures, capability)) {
    return cat("it is sm_", capability, ", and ", torch, " has code for ",
               build::kCudaArchitectures);
  }
  // A driver runs every toolkit of its own major version, and older ones.
  if (driver_version / 1000 >= build::kCudaMajor) return "";
  return cat("its driver is for CUDA ", driver_version / 1000, ", and ", torch, " needs CUDA ",
             build::kCudaMajor);
}

DeviceInfo describe(const Driver& driver, int index) {
  int handle = 0, version = 0;
  size_t memory = 0;
  std::array<char, 256> model{};
  std::array<unsigned char, 16> uuid{};
  driver.call("cuDriverGetVersion", &version);
  driver.call("cuDeviceGet", &handle, index);
  driver.call("cuDeviceGetName", model.data(), static_cast<int>(model.size() - 1), handle);
  driver.call("cuDeviceGetUuid_v2", uuid.data(), handle);  // tells MIG instances apart
  driver.call("cuDeviceTotalMem_v2", &memory, handle);
  const int capability = driver.capability(index);

  std::string uuid_text = "GPU";
  for (size_t i = 0; i < uuid.size(); ++i) {
    const bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
    uuid_text += cat(starts_group ? "-" : "", std::hex, std::setfill('0'), std::setw(2), +uuid[i]);
  }
  return {.device = {c10::kCUDA, static_cast<c10::DeviceIndex>(index)},
          .name = cat("cuda:", index),
          .model = model.data(),
          .uuid = uuid_text,
          .memory = static_cast<int64_t>(memory),
          .capability = capability,
          .fault = fault_of(capability, version)};
}

void* load(const char* library) {
  void* handle = dlopen(library, RTLD_LAZY | RTLD_GLOBAL);
  if (handle != nullptr) return handle;
  throw UserError(cat("cannot load the CUDA libraries: ", dlerror()),
                  "Install torch and then Quadriga again, or give --devices cpu.");
}

}  // namespace

void* load_from_torch(const char* name) {
  const link_map* library = nullptr;
  dlinfo(dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD), RTLD_DI_LINKMAP,
         static_cast<void*>(&library));
  return load(fs::path(library->l_name).replace_filename(name).c_str());
}

std::vector<DeviceInfo> find_gpus() {
  const Driver driver;
  const int status = driver.is_installed() ? driver.status_of("cuInit", 0U) : Driver::kStubLibrary;
  if (status == Driver::kStubLibrary && fs::exists("/dev/nvidiactl")) {
    throw UserError("this machine has NVIDIA GPUs, but not their driver's libcuda.so.1",
                    kDriverRemedy);
  }
  if (status == Driver::kStubLibrary || status == Driver::kNoDevice) return {};
  driver.call("cuInit", 0U);
  int count = 0;
  driver.call("cuDeviceGetCount", &count);
  std::vector<DeviceInfo> gpus;
  gpus.reserve(count);
  for (int index = 0; index < count; ++index) gpus.push_back(describe(driver, index));
  return gpus;
}

// Machine code runs on later cards of its major version, and PTX on every later card.
bool runs_on(const std::string& architectures, int capability) {
  std::istringstream words(architectures);
  for (std::string word; words >> word;) {
    const int built = std::stoi(word.substr(word.find('_') + 1));
    const bool reaches = word.starts_with("compute_") || built / 10 == capability / 10;
    if (reaches && built <= capability) return true;
  }
  return false;
}

void open(const DeviceInfo& gpu) {
  load_from_torch("libtorch_cuda.so");
  try {
    at::accelerator::setDeviceIndex(gpu.device.index());
    at::ones({1}, at::device(gpu.device)).cpu();
  } catch (const c10::Error& error) {
    throw UserError(cat(gpu.name, " (", gpu.model,
                        ") cannot be used: ", first_line(error.what_without_backtrace())),
                    kDriverRemedy);
  }
  if (!gpu.cap) return;
  if (!has_module()) {
    log::warning("this build has no CUDA module, so --device_memory only guides the plan");
    return;
  }
  module().limit_memory(static_cast<double>(gpu.usable_memory()) / static_cast<double>(gpu.memory),
                        gpu.device.index());
}

int64_t free_memory() {
  const Driver driver;
  int handle = 0;
  int shares_host_memory = 0;  // whose cached files the driver then counts as used
  driver.call("cuCtxGetDevice", &handle);
  driver.call("cuDeviceGetAttribute", &shares_host_memory, Driver::kIntegrated, handle);
  if (shares_host_memory != 0) return free_host_memory(std::nullopt);
  size_t free = 0;
  size_t total = 0;
  driver.call("cuMemGetInfo_v2", &free, &total);
  return static_cast<int64_t>(free);
}

bool has_module() { return !std::string_view(build::kCudaModule).empty(); }

const Module& module() {
  static const void* const found = [] {
    load_from_torch("libtorch_cuda.so");
    // The loader finds it by the run path of the program or extension that this code is linked
    // into.
    return dlsym(load(build::kCudaModule), "quadriga_cuda");
  }();
  return *static_cast<const Module*>(found);
}

}  // namespace quadriga::cuda
