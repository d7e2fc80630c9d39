#pragma once

#include "quadriga/device/communicator.h"
#include "quadriga/hub/safetensors.h"
#include "quadriga/kernels/portion.h"
#include "quadriga/train/state.h"

// What a checkpoint holds beside the model. None of it depends on the devices that wrote it.
namespace quadriga {

inline const std::string kStateFile = "trainer_state.json";
inline const std::string kOptimiserFile = "optimizer.safetensors";

void save_training_state(const fs::path& folder, const LazyTensors& optimiser,
                         const TrainerState& state);

TrainerState load_state(const fs::path& checkpoint);

// Only the first worker reads for these two, since the others may not see its disk.
TrainerState share_state(const fs::path& checkpoint, Communicator& workers);
// Fills each of `destinations` from the tensor of the same name, in those of `file_names` that the
// checkpoint has.
void share_tensors(const fs::path& checkpoint, const std::vector<std::string>& file_names,
                   const Portions& destinations, Communicator& workers);

}  // namespace quadriga
