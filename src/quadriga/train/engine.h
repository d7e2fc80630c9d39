#pragma once

#include "quadriga/data/chunks.h"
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
  int64_t evaluation_tokens = piece_tokens;
  bool scales_loss = false;  // some device computes in fp16
  bool offloads = false;
  bool is_lazy = false;  // nothing may be read from the device inside a step
  // For a model that pads its pieces, in place of the limits on tokens.
  std::optional<Chunking> chunks, evaluation_chunks;
};

}  // namespace quadriga
