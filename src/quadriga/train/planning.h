#pragma once

#include "quadriga/parallel/team.h"
#include "quadriga/tasks/task.h"
#include "quadriga/train/loop_options.h"
#include "quadriga/train/plan/plan.h"

namespace quadriga {

// The first worker chooses, and hands its plan round with the lines that describe it. A model that
// does not fit is a UserError.
struct AgreedPlan {
  Plan plan;
  std::vector<std::string> description;
};
AgreedPlan agree_on_plan(const Job& job, const LoopOptions& options, const Team& team,
                         int64_t global_batch_size);

// What `quadriga plan` prints. It takes no memory on any device.
std::string plan_text(const std::function<Job(const Team&)>& prepare, const LoopOptions& options,
                      bool as_json);

}  // namespace quadriga
