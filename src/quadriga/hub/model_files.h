#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "quadriga/base/files.h"

// The files that make up a model, in a folder or on the hub.
namespace quadriga {

inline constexpr const char* kConfigFile = "config.json";
inline constexpr const char* kWeightsFile = "model.safetensors";
inline constexpr const char* kShardIndexFile = "model.safetensors.index.json";

// Whether `folder / name` names something below `folder`, whatever the folder.
bool is_inner_path(std::string_view name);

// Each shard's file name, an inner path, with the tensors that the index places in it.
std::map<std::string, std::set<std::string>> read_shard_index(const fs::path& path);

// Throws the UserError for a model with no safetensors weights. `has_file` tells what it does have.
[[noreturn]] void refuse_missing_weights(const std::string& model,
                                         const std::function<bool(const std::string&)>& has_file);

}  // namespace quadriga
