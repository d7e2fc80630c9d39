#pragma once

#include <optional>
#include <string>
#include <vector>

#include "quadriga/tasks/task.h"

namespace quadriga {

// What makes two runs the same run.
struct RunIdentity {
  Identity parts;
  int64_t global_batch_size = 0;
  // The batch of one device, unless the user gave the global batch. A run that gives the same on
  // more or fewer devices is the same run, and keeps the stored global batch.
  std::optional<int64_t> device_batch_size;

  // The checksum of the manifest that --resume_from_checkpoint named, if the run began from one. It
  // lets the same command, run again, find its own later checkpoints.
  std::string origin;

  struct Difference {
    std::string part;
    std::string text;  // "--learning_rate (was 5e-05, now 2e-05)"
  };
  std::vector<Difference> differences_from(const RunIdentity& stored) const;
  // Those with which the run cannot go on from a checkpoint, even when asked to.
  std::vector<Difference> obstacles_to_resuming(const RunIdentity& stored) const;
};

std::string describe(const std::vector<RunIdentity::Difference>& differences);

}  // namespace quadriga
