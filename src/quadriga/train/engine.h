#pragma once

#include "quadriga/device/communicator.h"
#include "quadriga/tasks/task.h"

namespace quadriga {

// A task's model on this worker, as training and evaluation both use it.
struct Engine {
  const Task& task;
  const Model& model;
  Executor& executor;
  Communicator& workers;
  int64_t piece_tokens;
  bool scales_loss = false;  // some worker computes in fp16
};

}  // namespace quadriga
