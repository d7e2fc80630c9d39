#include "quadriga/hub/repository.h"

#include <algorithm>
#include <cctype>
#include <system_error>
#include <utility>

#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/hub/client.h"
#include "quadriga/hub/model_files.h"

namespace quadriga {
namespace {

// One side of OWNER/NAME. "--" is what stands for the slash in the cache.
bool is_name_part(std::string_view part) {
  constexpr size_t kLongest = 96;
  const auto is_word = [](unsigned char c) {
    return (c < 128 && std::isalnum(c) != 0) || c == '_';
  };
  return !part.empty() && part.size() <= kLongest && is_word(part.front()) &&
         is_word(part.back()) && !part.contains("--") && !part.contains("..") &&
         std::ranges::all_of(part, [&](char c) { return is_word(c) || c == '-' || c == '.'; });
}

bool is_hub_name(std::string_view name) {
  const size_t slash = name.find('/');
  return is_name_part(name.substr(0, slash)) &&
         (slash == std::string_view::npos || is_name_part(name.substr(slash + 1)));
}

// Brings the wanted files of one revision into the cache.
class Fetch {
 public:
  Fetch(const HubSettings& settings, const std::string& model, std::string revision,
        std::vector<std::string> optional_files, bool weights)
      : model_(model),
        revision_(std::move(revision)),
        optional_files_(std::move(optional_files)),
        weights_(weights),
        cache_(settings.cache, model),
        hub_(settings, model),
        commit_(cache_.commit_of(revision_).value_or("")) {}

  fs::path offline() const {
    if (const std::optional<std::string> name = first_missing()) {
      throw UserError(
          cat(model_, ": found no such folder, HF_HUB_OFFLINE is set, and the cache has no ", *name,
              " for revision ", quote(revision_)),
          "Run once without HF_HUB_OFFLINE, or name a folder that holds the model.");
    }
    log::info(cat(model_, ": offline; ", cached_copy_note()));
    return cache_.snapshot(commit_);
  }

  fs::path online() {
    const bool usable = !first_missing();
    if (usable && is_commit(revision_) && unknown_files().empty()) return cache_.snapshot(commit_);
    HubFile config;
    try {
      config = hub_.find_config(revision_, /*patient=*/!usable);
    } catch (const HubError& error) {
      if (!usable) throw;
      log::warning(cat(error.cause(), "; ", cached_copy_note()));
      return cache_.snapshot(commit_);
    }
    commit_ = config.commit;
    if (!has(kConfigFile)) store(config);
    if (weights_) fetch_weights();
    for (const std::string& name : unknown_files()) fetch(name);
    remember();
    return cache_.snapshot(commit_);
  }

 private:
  bool has(const std::string& name) const { return !commit_.empty() && cache_.has(commit_, name); }

  std::optional<WeightsFile> cached_weights() const {
    return find_weights([&](const std::string& name) { return has(name); });
  }

  // What the weights consist of, as far as the cache shows.
  std::vector<std::string> weight_files() const {
    const WeightsFile weights = cached_weights().value_or(WeightsFile{kWeightsFile, false});
    if (!weights.is_index) return {weights.name};
    std::vector<std::string> shards;
    for (const auto& shard : read_shard_index(cache_.snapshot(commit_) / weights.name)) {
      shards.push_back(shard.first);
    }
    return shards;
  }

  // The first file that is needed and not cached.
  std::optional<std::string> first_missing() const {
    if (!has(kConfigFile)) return kConfigFile;
    if (!weights_) return std::nullopt;
    for (const std::string& name : weight_files()) {
      if (!has(name)) return name;
    }
    return std::nullopt;
  }

  // The optional files that only the hub can tell about.
  std::vector<std::string> unknown_files() const {
    std::vector<std::string> names = optional_files_;
    std::erase_if(names, [&](const std::string& name) {
      return has(name) || cache_.is_marked_absent(commit_, name);
    });
    return names;
  }

  std::string cached_copy_note() const {
    const std::vector<std::string> unknown = unknown_files();
    return cat("using the cached commit ", commit_.substr(0, 7),
               unknown.empty() ? "" : cat(" (not cached, if they exist: ", join(unknown), ")"));
  }

  void store(const HubFile& file) {
    cache_.add(file, [&](const File& partial) { hub_.download(file, partial); });
  }

  // Whether the commit has the file.
  bool fetch(const std::string& name) {
    if (has(name)) return true;
    const std::optional<HubFile> file = hub_.find(commit_, name);
    if (file) {
      store(*file);
    } else {
      absent_.push_back(name);
    }
    return file.has_value();
  }

  void fetch_weights() {
    const auto obtain = [&](const std::string& name) {
      return has(name) || (!cache_.is_marked_absent(commit_, name) && fetch(name));
    };
    if (!has(kShardIndexFile) && !find_weights(obtain)) refuse_missing_weights(model_);
    for (const std::string& name : weight_files()) {
      if (fetch(name)) continue;
      throw UserError(
          cat(model_, ": ", cached_weights()->name, " names ", quote(name), ", which is absent"),
          "The upload is incomplete. Try another --model_revision.");
    }
  }

  // Comes last, so that a failed update leaves the revision on a snapshot that is whole. A cache
  // that is read-only serves without these notes.
  void remember() const {
    try {
      cache_.set_commit_of(revision_, commit_);
      for (const std::string& name : absent_) cache_.mark_absent(commit_, name);
    } catch (const std::system_error& error) {
      log::warning(cat(model_, ": the cache was not updated: ", error.what()));
    }
  }

  std::string model_;
  std::string revision_;
  std::vector<std::string> optional_files_;
  bool weights_;
  ModelCache cache_;
  HubClient hub_;
  std::string commit_;               // the cache's, if it has one, until the hub answers
  std::vector<std::string> absent_;  // asked for, and not in that commit
};

}  // namespace

fs::path fetch_model(const std::string& name_or_path, const HubOptions& options,
                     const std::vector<std::string>& optional_files, bool weights) {
  std::error_code ignored;
  if (fs::is_directory(name_or_path, ignored)) {
    if (options.model_revision != HubOptions().model_revision) {
      log::warning(cat("--model_revision has no effect: ", name_or_path, " is a folder"));
    }
    return name_or_path;
  }
  if (fs::exists(name_or_path, ignored)) {
    throw UserError(cat(name_or_path, ": expected a model's folder, found a file"),
                    "Name the folder that holds config.json and the weights.");
  }
  if (!is_hub_name(name_or_path)) {
    throw UserError(cat(name_or_path, ": found no such folder"),
                    "Check the path, or give a hub name such as google-bert/bert-base-cased.");
  }
  if (!is_inner_path(options.model_revision)) {
    throw UserError(cat("--model_revision: ", quote(options.model_revision), " is not a revision"),
                    "Give a branch, a tag or a commit.");
  }
  const HubSettings settings = HubSettings::resolve(options);
  try {
    Fetch fetch(settings, name_or_path, options.model_revision, optional_files, weights);
    return settings.offline ? fetch.offline() : fetch.online();
  } catch (const std::system_error& error) {
    throw UserError(
        cat(name_or_path, ": cannot use the cache ", settings.cache.string(), ": ", error.what()),
        "Check its free space and permissions, or choose another with --cache_dir.");
  }
}

}  // namespace quadriga
