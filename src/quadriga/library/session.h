#pragma once

#include "quadriga/library/trainer.h"
#include "quadriga/parallel/team.h"

namespace quadriga {

// One call of a Trainer. Its sources have their samples.
struct Call {
  UserModel& model;
  const TrainingOptions& options;
  const Extras& extras;
  const ExampleSource* train = nullptr;
  const ExampleSource* evaluated = nullptr;
  bool predicts = false;
};

// One worker's part in it. The first gets the "results" as JSON text, and the trainer's "state" as
// that too, or the "outputs".
Value take_part(const Call& call, Team& team, int thread);

}  // namespace quadriga
