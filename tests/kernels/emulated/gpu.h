#pragma once

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <set>

#include "quadriga/base/files.h"
#include "quadriga/base/strings.h"
#include "quadriga/device/cuda.h"
#include "quadriga/device/devices.h"
#include "quadriga/device/sim.h"
#include "quadriga/kernels/gpu.h"

namespace quadriga::testing {

// The emulated kernel of this name does nothing, or else throws.
struct Fault {
  std::string entry;
  bool throws = false;
};
inline Fault fault;

// Builds a kernel for the CPU. The first form of each also goes through NVRTC, where torch has it.
inline cuda::Kernel emulate(const cuda::Program& program, int capability) {
  static std::set<std::pair<std::string, int>> compiled;
  if (cuda::has_module() && compiled.emplace(program.entry, capability).second) {
    dlopen(QUADRIGA_MOCK_DRIVER, RTLD_NOW | RTLD_GLOBAL);
    EXPECT_GT(cuda::compile(program, capability, false).size(), 1000U);
  }
  static int count = 0;
  const std::string stem = cat(::testing::TempDir(), "quadriga-kernel-", getpid(), "-", ++count);
  std::ofstream(stem + ".cpp") << "#include \"tests/kernels/emulated/hardware.h\""
                               << program.text.substr(program.text.find('\n'));
  const std::string command =
      cat("'" QUADRIGA_COMPILER
          "' -std=c++20 -Og -U_FORTIFY_SOURCE -fno-strict-aliasing -fPIC -shared "
          "-fvisibility=hidden -fsanitize=alignment -fsanitize-undefined-trap-on-error "
          "-I'" QUADRIGA_ROOT "' -I'" QUADRIGA_ROOT "/src' -DQUADRIGA_CAPABILITY=",
          capability, " -o '", stem, ".so' '", stem, ".cpp'");
  // NOLINTNEXTLINE(bugprone-command-processor): nothing in it comes from outside the test
  if (std::system(command.c_str()) != 0) throw std::runtime_error(cat("failed: ", command));
  const auto entry = reinterpret_cast<void (*)(const unsigned*, int, const void*)>(
      dlsym(dlopen((stem + ".so").c_str(), RTLD_NOW), "entry"));
  for (const char* suffix : {".cpp", ".so"}) fs::remove(stem + suffix);
  return [entry, name = program.entry, bytes = program.shared_bytes](std::array<unsigned, 2> blocks,
                                                                     const void* job) {
    if (name != fault.entry) return entry(blocks.data(), bytes, job);
    if (fault.throws) throw std::runtime_error("cannot start");
  };
}

// The first GPU, or else a simulated device that runs the kernels of a card of that capability.
inline DeviceInfo gpu_or_emulation(int capability) {
  static const std::vector<DeviceInfo> kFound = find_accelerators();
  DeviceInfo device = kFound.empty() ? sim::describe(1).at(0) : kFound.front();
  open_device(device);
  gpu::stand_in_on_simulated_devices(
      [=](const cuda::Program& program) { return emulate(program, capability); });
  return device;
}

}  // namespace quadriga::testing
