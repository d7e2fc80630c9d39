#pragma once

#include "quadriga/hub/safetensors.h"
#include "quadriga/train/state.h"

// What a checkpoint holds beside the model. None of it depends on the devices that wrote it.
namespace quadriga {

inline const std::string kStateFile = "trainer_state.json";
inline const std::string kOptimiserFile = "optimizer.safetensors";

void save_training_state(const fs::path& folder, const NamedTensors& optimiser,
                         const TrainerState& state);

// Fills each of `destinations` from the checkpoint's tensor of the same name.
void load_tensors(const fs::path& checkpoint, const NamedTensors& destinations);
TrainerState load_state(const fs::path& checkpoint);

}  // namespace quadriga
