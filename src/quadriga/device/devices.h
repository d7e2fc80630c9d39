#pragma once

#include <c10/core/Device.h>

#include <optional>
#include <string>
#include <vector>

namespace quadriga {

class OptionSet;

struct DeviceOptions {
  std::vector<std::string> devices{"auto"};
  std::optional<int64_t> nproc_per_node;

  void declare(OptionSet& options);
};

struct Devices {
  std::vector<c10::Device> of_worker;
  // How many the user asked for. The global batch follows this, not the number found.
  int64_t asked = 1;
};

Devices choose_devices(const DeviceOptions& options);

// Gives this process its share of the cores, and sets up its heap for training.
void prepare_host(int workers);

// This process's largest resident size so far.
int64_t peak_host_memory();

}  // namespace quadriga
