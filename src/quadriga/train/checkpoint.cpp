#include "quadriga/train/checkpoint.h"

#include "quadriga/parallel/shards.h"
#include "quadriga/train/manifest.h"

namespace quadriga {

void save_training_state(const fs::path& folder, const LazyTensors& optimiser,
                         const TrainerState& state) {
  save_safetensors(folder / kOptimiserFile, optimiser);
  write_json(folder / kStateFile, state.json());
}

TrainerState load_state(const fs::path& checkpoint) {
  return TrainerState::from(read_json_object(checkpoint / kStateFile));
}

TrainerState share_state(const fs::path& checkpoint, Communicator& workers) {
  const Value text = workers.on_first([&] { return load_state(checkpoint).json().dump(); });
  return TrainerState::from(Json::parse(text.as<std::string>()));
}

void share_tensors(const fs::path& checkpoint, const std::vector<std::string>& file_names,
                   const Portions& destinations, Communicator& workers) {
  TensorFiles files;
  if (workers.is_first()) {
    for (const auto& [name, checksum] : Manifest::read(checkpoint).files) {
      if (name.ends_with(".safetensors") && std::ranges::contains(file_names, name))
        files.add_file(checkpoint / name);
    }
  }
  fill_from_first(destinations, workers, [&](const std::string& name, const at::Tensor& tensor) {
    files.read_into(name, tensor);
  });
}

}  // namespace quadriga
