#pragma once

#include <chrono>
#include <string>

#include "quadriga/hub/repository.h"

namespace quadriga {

// The options, completed from the environment variables that Python's huggingface_hub reads.
struct HubSettings {
  static HubSettings resolve(const HubOptions& options);

  fs::path cache;
  std::string endpoint;  // with no slash at the end
  std::string token;     // empty if there is none; never shown
  bool offline = false;
  // How long the server may stay silent.
  std::chrono::seconds lookup_timeout{};
  std::chrono::seconds download_timeout{};
  // Empty for the system's own.
  std::string ca_file;
  std::string ca_folder;
};

}  // namespace quadriga
