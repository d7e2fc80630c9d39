#pragma once

#include "quadriga/parallel/team.h"
#include "quadriga/train/plan/plan.h"
#include "quadriga/train/run_options.h"

// All that comes before any weight is read.
namespace quadriga {

// Fetches the model and checks the data. All workers call it, and must turn out to agree.
Job prepare_job(const RunOptions& options, const OptionSet& declared, const Team& team);

// The first worker chooses, and hands its plan round with the lines that describe it. A model that
// does not fit is a UserError.
struct AgreedPlan {
  Plan plan;
  std::vector<std::string> description;
};
AgreedPlan agree_on_plan(const Job& job, const RunOptions& options, const Team& team,
                         int64_t global_batch_size);

// What `quadriga plan` prints. It takes no memory on any device.
std::string plan_text(const RunOptions& options, const OptionSet& declared);

}  // namespace quadriga
