#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>

#include "quadriga/device/device_info.h"

// CUDA C++ that is compiled when it is first needed, by the NVRTC that comes with torch. So a build
// needs no toolkit, fits any card, and can make a model's sizes constants. NVRTC keeps what it has
// compiled in the driver's cache.
namespace quadriga::cuda {

struct Header {
  const char* name;
  const char* text;
};

// One __global__ function, with one argument. Every other function is taken to be the device's.
struct Program {
  std::string text, entry;
  std::span<const Header> headers;
  int threads = 0;
  int shared_bytes = 0;
};

// It queues the function on the current stream.
using Kernel = std::function<void(std::array<unsigned, 2> blocks, const void* argument)>;

// Machine code for cards of that capability, or else PTX, which later cards take too.
std::string compile(const Program& program, int capability, bool as_ptx);
Kernel make_kernel(const Program& program, const DeviceInfo& gpu);

}  // namespace quadriga::cuda
