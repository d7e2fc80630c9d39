#include "quadriga/hub/model_files.h"

#include <algorithm>
#include <climits>

#include "quadriga/base/error.h"
#include "quadriga/base/json.h"
#include "quadriga/base/strings.h"

namespace quadriga {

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

void refuse_missing_weights(const std::string& model,
                            const std::function<bool(const std::string&)>& has_file) {
  if (has_file("pytorch_model.bin") || has_file("pytorch_model.bin.index.json")) {
    throw UserError(
        cat(model, ": the weights are in pytorch_model.bin, and only safetensors can be read"),
        "Load the model in transformers, call save_pretrained(folder), and name that folder.");
  }
  throw UserError(cat(model, ": found neither ", kWeightsFile, " nor ", kShardIndexFile),
                  "Name a model that has weights, such as a folder written by save_pretrained.");
}

}  // namespace quadriga
