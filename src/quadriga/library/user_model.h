#pragma once

#include <span>

#include "quadriga/data/example.h"
#include "quadriga/library/named_tensors.h"

namespace quadriga {

class UserTask;
struct Assignment;

// Builds a batch on the host. Workers call it at the same time, each on its own examples.
using Collate = std::function<Value(std::span<const Example> examples)>;

// What a Trainer trains. from_torch and from_blocks make one.
class UserModel {
 public:
  virtual ~UserModel() = default;

  // They hold the weights between calls.
  virtual NamedTensors tensors() const = 0;
  // One worker's part in one call. All workers get theirs before any changes a tensor.
  virtual std::unique_ptr<UserTask> task(const Assignment& assignment) = 0;
};

}  // namespace quadriga
