#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "quadriga/device/store.h"

namespace quadriga {

class OptionSet;

struct LaunchOptions {
  static constexpr int kDefaultPort = 29500;  // torchrun's

  int64_t nnodes = 1;
  std::optional<int64_t> node_rank;
  std::string master_addr;
  std::optional<int64_t> master_port;
  int64_t max_restarts = 0;
  int64_t ddp_timeout = 1800;

  void declare(OptionSet& options);

  std::chrono::seconds patience() const { return std::chrono::seconds(ddp_timeout); }
  // From the flags, or else MASTER_ADDR and MASTER_PORT, or else `otherwise`. A UserError if there
  // is still no host.
  Address master(const Address& otherwise) const;
};

}  // namespace quadriga
