#pragma once

#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>

#include <string>

namespace quadriga::gpu {

// Runs each GPU kernel on a small sample, forward and backward, with products in `type`. If one
// does not compile, start or give the CPU's result, the rest of the process's work is left to the
// twins, so no graph may be waiting for its backward. Gives that fault, or an empty text.
std::string try_kernels(c10::Device device, c10::ScalarType type);

}  // namespace quadriga::gpu
