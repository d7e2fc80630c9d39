#pragma once

#include <functional>
#include <string>

namespace quadriga {

// An optimiser of the user's, on the model's own tensors. Its state is never sharded.
struct OwnOptimiser {
  std::string name;
  // The tensors' .grad() are the step's, summed and clipped. `rate` is what the options' schedule
  // gives. Returns the rate to log.
  std::function<double(double rate)> step;
  // As bytes, for a checkpoint and from one.
  std::function<std::string()> state;
  std::function<void(const std::string& state)> restore;
};

}  // namespace quadriga
