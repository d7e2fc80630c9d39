#pragma once

#include <string>
#include <vector>

#include "quadriga/base/files.h"

namespace quadriga {

class OptionSet;

struct HubOptions {
  std::string cache_dir;
  std::string model_revision = "main";
  std::string token;

  void declare(OptionSet& options);
};

// The folder that holds a model. A local folder is returned as it is. A hub name gives a snapshot
// in the cache that Python's huggingface_hub uses, after fetching config.json, the weights if
// `weights`, and those of `optional_files` that the model has, all from one commit. Weights in
// torch.save's format are fetched only if there are no safetensors.
// A snapshot is named after its commit: pass that as the revision to add files to it later.
fs::path fetch_model(const std::string& name_or_path, const HubOptions& options,
                     const std::vector<std::string>& optional_files, bool weights = true);

}  // namespace quadriga
