#pragma once

#include <optional>
#include <string>

#include "quadriga/parallel/launch_options.h"

namespace quadriga {

// Where a worker of Quadriga's own launcher leaves its error, for the launcher to print.
inline constexpr const char* kReportVariable = "QUADRIGA_REPORT";
inline constexpr const char* kRestartsVariable = "TORCHELASTIC_RESTART_COUNT";

// A process that a launcher started as one of several.
struct Rank {
  int rank = 0;
  int size = 1;
  bool one_machine = true;
  Address meeting;
  bool launcher_serves = false;  // the store at `meeting`; otherwise rank 0 does

  // From the variables of Quadriga's own launcher and torchrun, of Open MPI, of MPICH and Intel
  // MPI, or of srun. Nothing in a process that none of them started.
  static std::optional<Rank> from_environment(const LaunchOptions& options);

  struct Meeting {
    Store store;  // with keys that belong to this attempt alone
    bool is_restart = false;
  };
  // Returns once all ranks are there.
  Meeting meet(const LaunchOptions& options) const;
};

// "a1" from Slurm's "a[1-3,7],b2".
std::string first_host(const std::string& node_list);

}  // namespace quadriga
