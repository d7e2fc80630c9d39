#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "quadriga/base/files.h"

// The files that make up a model, in a folder or on the hub.
namespace quadriga {

inline constexpr const char* kConfigFile = "config.json";
inline constexpr const char* kWeightsFile = "model.safetensors";
inline constexpr const char* kShardIndexFile = "model.safetensors.index.json";

// The file that holds a model's weights, or that lists the shards which do.
struct WeightsFile {
  const char* name;
  bool is_index;
};

// The first that `has_file` accepts, in transformers' order: safetensors before torch.save's
// format, and one file before shards. It is not asked about the rest.
std::optional<WeightsFile> find_weights(const std::function<bool(const std::string&)>& has_file);

// Throws the UserError for a model that has none of those files.
[[noreturn]] void refuse_missing_weights(const std::string& model);

// A UserError if the file is what a clone without Git LFS leaves in place of weights.
void refuse_lfs_pointer(const File& file, const fs::path& path);

bool starts_with(const File& file, std::string_view bytes);

// Whether `folder / name` names something below `folder`, whatever the folder.
bool is_inner_path(std::string_view name);

// Each shard's file name, an inner path, with the tensors that the index places in it.
std::map<std::string, std::set<std::string>> read_shard_index(const fs::path& path);

}  // namespace quadriga
