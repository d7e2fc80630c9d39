#pragma once

#include "quadriga/device/device_info.h"

namespace quadriga {

DeviceInfo host_device();

// Gives this process its part of the cores that `workers` share, and sets up its heap for training.
void prepare_host(int workers);

// This process's largest resident size so far.
int64_t peak_host_memory();

}  // namespace quadriga
