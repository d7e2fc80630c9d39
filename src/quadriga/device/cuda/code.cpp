#include "quadriga/device/cuda/code.h"

#include <c10/core/DeviceGuard.h>
#include <c10/util/ScopeExit.h>

#include <vector>

#include "quadriga/device/cuda.h"
#include "quadriga/device/cuda/driver.h"

namespace quadriga::cuda {
namespace {

// NVRTC has no standard library.
constexpr Header kIntegers{"cstdint", R"(#pragma once
using uint8_t = unsigned char; using uint16_t = unsigned short; using uint32_t = unsigned;
using int32_t = int; using int64_t = long;)"};

template <class... Arguments>
int nvrtc(const char* name, Arguments... arguments) {
  // This library of torch's knows where NVRTC lies.
  static void* const library = load_from_torch("libcaffe2_nvrtc.so");
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

std::string product_of(void* program, const std::string& what) {
  size_t size = 0;
  nvrtc(cat("nvrtcGet", what, "Size").c_str(), program, &size);
  std::string bytes(size, '\0');
  nvrtc(cat("nvrtcGet", what).c_str(), program, bytes.data());
  return bytes;
}

int newest_known_up_to(int capability) {
  int count = 0;
  nvrtc("nvrtcGetNumSupportedArchs", &count);
  std::vector<int> known(count);
  nvrtc("nvrtcGetSupportedArchs", known.data());
  int newest = 0;
  for (const int one : known) {
    if (one <= capability) newest = std::max(newest, one);
  }
  return newest;
}

}  // namespace

std::string compile(const Program& program, int capability, bool as_ptx) {
  std::vector names{kIntegers.name};
  std::vector texts{kIntegers.text};
  for (const Header& header : program.headers) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  void* handle = nullptr;
  nvrtc("nvrtcCreateProgram", &handle, program.text.c_str(), program.entry.c_str(),
        static_cast<int>(names.size()), texts.data(), names.data());
  const auto destroy = c10::make_scope_exit([&] { nvrtc("nvrtcDestroyProgram", &handle); });
  const std::string target = cat("--gpu-architecture=", as_ptx ? "compute_" : "sm_", capability);
  const std::array options{target.c_str(), "--std=c++20", "--device-as-default-execution-space",
                           "--use_fast_math"};
  if (nvrtc("nvrtcCompileProgram", handle, static_cast<int>(options.size()), options.data()) != 0) {
    throw UserError(cat("cannot compile the kernel ", program.entry, " for sm_", capability, ":\n",
                        product_of(handle, "ProgramLog").c_str()),
                    "Set QUADRIGA_GPU_KERNELS=0 to use LibTorch's, which are slower.");
  }
  return product_of(handle, as_ptx ? "PTX" : "CUBIN");
}

Kernel make_kernel(const Program& program, const DeviceInfo& gpu) {
  constexpr int kMostSharedBytes = 8;  // an attribute of functions
  const c10::DeviceGuard guard(gpu.device);
  const Driver driver;
  const int target = newest_known_up_to(gpu.capability);
  const std::string code =
      compile(program, target, target != driver.capability(gpu.device.index()));
  void* loaded = nullptr;  // for as long as the process lives
  void* function = nullptr;
  driver.call("cuModuleLoadData", &loaded, code.data());
  driver.call("cuModuleGetFunction", &function, loaded, program.entry.c_str());
  driver.call("cuFuncSetAttribute", function, kMostSharedBytes, program.shared_bytes);

  using Launch = int (*)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                         unsigned, void*, const void**, void*);
  return [=, launch = reinterpret_cast<Launch>(driver.find("cuLaunchKernel")),
          threads = program.threads, shared_bytes = program.shared_bytes,
          device = gpu.device](std::array<unsigned, 2> blocks, const void* argument) {
    const c10::DeviceGuard current(device);
    driver.check("cuLaunchKernel",
                 launch(function, blocks[0], blocks[1], 1, threads, 1, 1, shared_bytes,
                        module().current_stream(device.index()), &argument, nullptr));
  };
}

}  // namespace quadriga::cuda
