#pragma once

#include "quadriga/train/engine.h"
#include "quadriga/train/plan/hardware.h"
#include "quadriga/train/plan/plan.h"

namespace quadriga {

// A job's model on this worker's `devices` as the plan has it, with the weights that it starts
// from.
class Placement {
 public:
  Placement(const Job& job, Plan plan, std::vector<DeviceInfo> devices,
            const PrecisionOptions& precision, Communicator& workers);

  const Engine& engine() const { return engine_; }
  // For a process that is this worker's alone.
  void hold_heap_to_plan() const;

  // For each device of each worker, what was planned and what it has held. All workers call it,
  // between steps.
  Json memory_report() const;

 private:
  Plan plan_;
  std::vector<DeviceInfo> devices_;
  std::unique_ptr<Executor> executor_;
  Engine engine_;
};

}  // namespace quadriga
