#pragma once

#include "quadriga/optim/options.h"
#include "quadriga/parallel/layout_options.h"
#include "quadriga/train/plan/hardware.h"
#include "quadriga/train/plan/plan.h"
#include "quadriga/train/plan/workload.h"

namespace quadriga {

// All that a plan is made from.
struct Situation {
  const Job& job;
  const Workload& workload;
  const OptimiserOptions& optimiser;
  const PrecisionOptions& precision;
  LayoutOptions asked;
  std::vector<Seat> seats;
  std::string network;  // " on 2 machines over NCCL"
};

// The layouts that the user's options leave on these devices, the plainest first. They have no cut
// into stages, no size of pieces and no budgets yet. What cannot be had here, such as a pipeline on
// one device, is done without.
std::vector<Plan> choices_in(const Situation& situation);

// A line for each option that `plan` does without.
std::vector<std::string> options_not_met(const Situation& situation, const Plan& plan);

}  // namespace quadriga
