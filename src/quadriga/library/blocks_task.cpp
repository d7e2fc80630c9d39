#include "quadriga/library/blocks_task.h"

namespace quadriga {

// Where one device holds all weights whole, the user's tensors become views of them. That saves
// their memory, and callbacks see each step's weights. A host's tensor cannot view a lazy device's.
void BlocksTask::begin(Engine& engine, const std::vector<Example>& /*sample*/) {
  end_start(engine.model);
  const auto is_here = [&](const Portion& one) {
    return !one.held.is_shard && one.held.elements.device() == assignment().device.device;
  };
  if (assignment().trains && owns_tensors() && !engine.is_lazy &&
      std::ranges::all_of(engine.executor.weights(Executor::Which::kAll), is_here)) {
    move_in(engine, /*keep_type=*/false);
  }
}

}  // namespace quadriga
