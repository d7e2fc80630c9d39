#include "quadriga/train/checkpoint.h"

#include "quadriga/train/manifest.h"

namespace quadriga {

void save_training_state(const fs::path& folder, const NamedTensors& optimiser,
                         const TrainerState& state) {
  save_safetensors(folder / kOptimiserFile, optimiser);
  write_json(folder / kStateFile, state.json());
}

void load_tensors(const fs::path& checkpoint, const NamedTensors& destinations) {
  TensorFiles files;
  for (const auto& [name, checksum] : Manifest::read(checkpoint).files) {
    if (name.ends_with(".safetensors")) files.add_file(checkpoint / name);
  }
  for (const auto& [name, tensor] : destinations) files.read_into(name, tensor);
}

TrainerState load_state(const fs::path& checkpoint) {
  return TrainerState::from(read_json_object(checkpoint / kStateFile));
}

}  // namespace quadriga
