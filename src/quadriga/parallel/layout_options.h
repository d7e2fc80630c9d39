#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace quadriga {

class OptionSet;

// What the user fixes of a run's layout. The planner chooses the rest. None changes the result.
struct LayoutOptions {
  std::string strategy = "auto";
  bool model_parallel = false;
  std::optional<int64_t> pipeline_stages;
  std::optional<bool> gradient_checkpointing;
  std::optional<bool> offload;
  std::optional<int64_t> micro_batch_tokens;

  void declare(OptionSet& options, bool training);
  // Refuses options that contradict each other.
  void check() const;

  bool asks_for_pipeline() const {
    return strategy == "pipeline" || model_parallel || pipeline_stages > 1;
  }
};

}  // namespace quadriga
