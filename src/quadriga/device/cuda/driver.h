#pragma once

#include <dlfcn.h>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"

namespace quadriga::cuda {

inline constexpr const char* kDriverRemedy =
    "Check that nvidia-smi works here. To train without the GPUs, give --devices cpu.";

// The few calls of the driver's C interface that are needed, with their constants from cuda.h.
class Driver {
 public:
  static constexpr int kStubLibrary = 34;
  static constexpr int kNoDevice = 100;
  static constexpr int kIntegrated = 18;
  static constexpr int kCapabilityMajor = 75;
  static constexpr int kCapabilityMinor = 76;

  bool is_installed() const { return library_ != nullptr; }

  void* find(const char* name) const {
    if (void* function = dlsym(library_, name)) return function;
    throw UserError(cat("the NVIDIA driver is too old: it lacks ", name), kDriverRemedy);
  }

  template <class... Arguments>
  int status_of(const char* name, Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(find(name))(arguments...);
  }

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    check(name, status_of(name, arguments...));
  }

  // 75 for 7.5
  int capability(int index) const {
    int handle = 0, major = 0, minor = 0;
    call("cuDeviceGet", &handle, index);
    call("cuDeviceGetAttribute", &major, kCapabilityMajor, handle);
    call("cuDeviceGetAttribute", &minor, kCapabilityMinor, handle);
    return 10 * major + minor;
  }

  void check(const char* name, int status) const {
    if (status == 0) return;
    const char* reason = nullptr;
    status_of("cuGetErrorString", status, &reason);
    throw UserError(cat("the NVIDIA driver does not work: ", name, " gives error ", status, " (",
                        reason != nullptr ? reason : "unknown", ")"),
                    kDriverRemedy);
  }

 private:
  void* library_ = dlopen("libcuda.so.1", RTLD_NOW);
};

}  // namespace quadriga::cuda
