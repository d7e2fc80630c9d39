#pragma once

#include "quadriga/train/state.h"

namespace quadriga {

// Watches a run.
class Callback {
 public:
  virtual ~Callback() = default;

  virtual void on_step(const TrainerState& /*state*/, double /*loss*/) {}
  // `row` has just been added to the state's log_history.
  virtual void on_log(const TrainerState& /*state*/, const Json& /*row*/) {}
  virtual void on_end(const TrainerState& /*state*/) {}
};

}  // namespace quadriga
