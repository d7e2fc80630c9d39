#pragma once

#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>

#include <vector>

#include "quadriga/kernels/parameter.h"

namespace quadriga {

// What the workers share out among them, and do not each hold whole: ZeRO's stages. Each includes
// those before it.
enum class Sharding : uint8_t { kNothing, kOptimiser, kGradients, kWeights };

// How a model is spread over devices. It is the same for all workers, and never changes the result.
struct Layout {
  Sharding sharding = Sharding::kNothing;

  // A pipeline, inside each worker. Blocks that share a weight are on one stage.
  std::vector<size_t> stages_of_blocks;  // empty without one
  size_t in_flight = 1;                  // pieces between their forward and their backward

  bool recomputes = false;
  bool offloads = false;
  c10::ScalarType base_type = c10::kFloat;  // of the matrices under an adapter

  size_t stage_of(size_t block) const {
    return stages_of_blocks.empty() ? 0 : stages_of_blocks[block];
  }
  c10::ScalarType storage_type(const Parameter& parameter) const {
    const bool is_matrix = parameter.shape().size() == 2 && parameter.shape()[0] > 1;
    return parameter.role() == Parameter::Role::kBase && is_matrix ? base_type : c10::kFloat;
  }
};

// One of a worker's devices.
struct PipelineStage {
  c10::Device device = c10::kCPU;
  c10::ScalarType product_type = c10::kFloat;  // of its matrix products' operands
};

}  // namespace quadriga
