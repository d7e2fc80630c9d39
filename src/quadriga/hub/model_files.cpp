#include "quadriga/hub/model_files.h"

#include <algorithm>
#include <array>
#include <climits>

#include "quadriga/base/error.h"
#include "quadriga/base/json.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

constexpr auto kWeightsFiles = std::to_array<WeightsFile>({{kWeightsFile, false},
                                                           {kShardIndexFile, true},
                                                           {"pytorch_model.bin", false},
                                                           {"pytorch_model.bin.index.json", true}});

}  // namespace

bool is_inner_path(std::string_view name) {
  const auto is_odd = [](unsigned char c) { return c < ' ' || c == '\\'; };
  if (name.empty() || name.size() > NAME_MAX || std::ranges::any_of(name, is_odd)) return false;
  const fs::path path(name);
  return path.is_relative() && std::none_of(path.begin(), path.end(), [](const fs::path& part) {
           return part.empty() || part == "." || part == "..";
         });
}

std::map<std::string, std::set<std::string>> read_shard_index(const fs::path& path) {
  const char* remedy = "Download or save the model again.";
  const Json index = read_json_object(path);
  const auto weight_map = index.find("weight_map");
  if (weight_map == index.end() || !weight_map->is_object() || weight_map->empty()) {
    throw UserError(cat(path.string(), ": expected a \"weight_map\" from tensors to their files"),
                    remedy);
  }
  std::map<std::string, std::set<std::string>> shards;
  for (const auto& [tensor, file] : weight_map->items()) {
    if (!file.is_string() || !is_inner_path(file.get<std::string>())) {
      throw UserError(
          cat(path.string(), ": expected a file inside the model's folder for ", quote(tensor),
              ", found ", file.is_string() ? quote(file.get<std::string>()) : file.type_name()),
          remedy);
    }
    shards[file.get<std::string>()].insert(tensor);
  }
  return shards;
}

std::optional<WeightsFile> find_weights(const std::function<bool(const std::string&)>& has_file) {
  for (const WeightsFile& file : kWeightsFiles) {
    if (has_file(file.name)) return file;
  }
  return std::nullopt;
}

void refuse_missing_weights(const std::string& model) {
  throw UserError(cat(model, ": found neither ", kWeightsFile,
                      " nor pytorch_model.bin, nor an index of their shards"),
                  "Name a model that has weights, such as a folder written by save_pretrained.");
}

void refuse_lfs_pointer(const File& file, const fs::path& path) {
  if (!starts_with(file, "version https://git-lfs")) return;
  throw UserError(cat(path.string(), ": expected weights, found a Git LFS pointer to them"),
                  "Install Git LFS, and run `git lfs pull` in that folder.");
}

bool starts_with(const File& file, std::string_view bytes) {
  if (file.size() < std::ssize(bytes)) return false;
  std::string start(bytes.size(), '\0');
  file.read_at(0, start.data(), start.size());
  return start == bytes;
}

}  // namespace quadriga
