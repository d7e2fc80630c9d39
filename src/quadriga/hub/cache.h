#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "quadriga/base/files.h"

namespace quadriga {

// One version of one file of a hub model. `commit` and `etag` are safe as file names.
struct HubFile {
  std::string name;
  std::string commit;
  std::string etag;
  std::optional<int64_t> size;
};

// 40 hex digits.
bool is_commit(std::string_view text);

// One model in the cache that is shared with Python's huggingface_hub:
//
//   models--OWNER--NAME/refs/REVISION          holds a commit
//                       blobs/ETAG             a file's contents
//                       snapshots/COMMIT/FILE  a link to a blob
//                       .no_exist/COMMIT/FILE  marks a file that the commit lacks
//   .locks/models--OWNER--NAME/ETAG.lock       under flock while that blob is fetched
class ModelCache {
 public:
  ModelCache(const fs::path& root, const std::string& model);

  // The commit that a revision stood for when it was last fetched.
  std::optional<std::string> commit_of(const std::string& revision) const;
  void set_commit_of(const std::string& revision, const std::string& commit) const;

  fs::path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }
  bool has(const std::string& commit, const std::string& name) const;

  bool is_marked_absent(const std::string& commit, const std::string& name) const;
  void mark_absent(const std::string& commit, const std::string& name) const;

  // Puts a file in its snapshot. Unless the contents are here already, `complete` must finish the
  // file that it is given, which holds whatever an interrupted download left.
  void add(const HubFile& file, const std::function<void(const File&)>& complete) const;

 private:
  File lock(const std::string& key) const;

  fs::path folder_;
  fs::path locks_;
};

}  // namespace quadriga
