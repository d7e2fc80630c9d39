#include "quadriga/train/manifest.h"

#include "quadriga/base/error.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/strings.h"

namespace quadriga {

bool Manifest::exists_in(const fs::path& folder) { return fs::exists(folder / kName); }

Manifest Manifest::read(const fs::path& folder) {
  const fs::path path = folder / kName;
  const Json json = read_json_object(path);
  const auto damaged = [&](const std::string& fault) {
    return UserError(cat(path.string(), " is damaged: ", fault), "Restore it from a copy.");
  };
  Manifest manifest;
  try {
    if (const int64_t format = json.at("format"); format > kFormat) {
      throw UserError(
          cat(path.string(), " has format ", format, "; this release reads up to ", kFormat),
          "Upgrade Quadriga.");
    }
    json.at("identity").get_to(manifest.run.parts);
    json.at("global_batch_size").get_to(manifest.run.global_batch_size);
    if (const Json& batch = json.at("device_batch_size"); !batch.is_null()) {
      manifest.run.device_batch_size = batch.get<int64_t>();
    }
    json.at("origin").get_to(manifest.run.origin);
    json.at("files").get_to(manifest.files);
    json.at("finished").get_to(manifest.finished);
  } catch (const Json::exception& error) {
    throw damaged(error.what());
  }
  if (manifest.run.global_batch_size < 1) throw damaged("its batch size is not positive");
  for (const auto& [name, checksum] : manifest.files) {
    if (name.empty() || name.starts_with('.') || name.contains('/')) {
      throw damaged(cat(quote(name), " is not the name of a file in its folder"));
    }
  }
  return manifest;
}

void Manifest::write(const fs::path& folder) const {
  const std::optional<int64_t>& batch = run.device_batch_size;
  write_json(folder / kName, {{"format", kFormat},
                              {"identity", run.parts},
                              {"global_batch_size", run.global_batch_size},
                              {"device_batch_size", batch ? Json(*batch) : Json()},
                              {"origin", run.origin},
                              {"files", files},
                              {"finished", finished}});
  sync_folder(folder);
}

void Manifest::add_files_of(const fs::path& folder) {
  for (const fs::path& file : fs::directory_iterator(folder)) {
    files[file.filename()] = hash_file(file);
  }
}

void Manifest::verify(const fs::path& folder) const {
  for (const auto& [name, checksum] : files) {
    if (hash_file(folder / name) != checksum) {
      throw UserError(cat((folder / name).string(), " does not match its checksum"),
                      "Restore it from a copy, or resume from another checkpoint.");
    }
  }
}

void Manifest::remove_files(const fs::path& folder) const {
  for (const auto& [name, checksum] : files) fs::remove(folder / name);
}

}  // namespace quadriga
