#pragma once

#include "quadriga/library/user_task.h"

namespace quadriga {

// A task on a model of blocks. All workers of a process start from the same tensors of the user's,
// and the first keeps those up to date.
class BlocksTask : public UserTask {
 public:
  BlocksTask(const Assignment& assignment, const NamedTensors& tensors)
      : UserTask(assignment, tensors), tensors_(tensors) {}

  void begin(Engine& engine, const std::vector<Example>& sample) override;

 private:
  NamedTensors tensors() const final { return tensors_; }
  bool owns_tensors() const final { return assignment().has_original; }

  NamedTensors tensors_;
};

}  // namespace quadriga
