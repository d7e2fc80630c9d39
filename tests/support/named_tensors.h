#pragma once

#include "quadriga/hub/safetensors.h"

namespace quadriga {

using NamedTensors = std::vector<std::pair<std::string, at::Tensor>>;

inline void save_safetensors(const fs::path& path, const NamedTensors& tensors) {
  LazyTensors all;
  for (const auto& [name, tensor] : tensors) {
    all.push_back(
        {name, tensor.sizes().vec(), tensor.scalar_type(), [values = tensor] { return values; }});
  }
  save_safetensors(path, all);
}

}  // namespace quadriga
