#include "quadriga/hub/cache.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

std::string folder_name(std::string model) {
  if (const size_t slash = model.find('/'); slash != std::string::npos)
    model.replace(slash, 1, "--");
  return "models--" + model;
}

File create(const fs::path& path) {
  fs::create_directories(path.parent_path());
  return {path, O_RDWR | O_CREAT};
}

void link_blob(const fs::path& blob, const fs::path& link) {
  fs::create_directories(link.parent_path());
  if (!fs::exists(link)) fs::remove(link);  // a link whose blob was deleted
  std::error_code error;
  fs::create_symlink(blob.lexically_relative(link.parent_path()), link, error);
  if (error == std::errc::operation_not_permitted || error == std::errc::not_supported ||
      error == std::errc::function_not_supported) {
    fs::rename(blob, link);  // as Python does on a file system without links
  } else if (error && error != std::errc::file_exists) {
    throw fs::filesystem_error("cannot link", link, error);
  }
}

}  // namespace

bool is_commit(std::string_view text) {
  return text.size() == 40 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

ModelCache::ModelCache(const fs::path& root, const std::string& model)
    : folder_(root / folder_name(model)), locks_(root / ".locks" / folder_name(model)) {}

std::optional<std::string> ModelCache::commit_of(const std::string& revision) const {
  if (is_commit(revision)) return revision;
  const fs::path ref = folder_ / "refs" / revision;
  if (!fs::is_regular_file(ref)) return std::nullopt;
  const std::string commit = read_file(ref);
  return is_commit(commit) ? std::optional(commit) : std::nullopt;
}

void ModelCache::set_commit_of(const std::string& revision, const std::string& commit) const {
  if (commit_of(revision) == commit) return;
  const File guard = lock("refs");
  const fs::path ref = folder_ / "refs" / revision;
  fs::create_directories(ref.parent_path());
  write_file(ref, commit);
}

bool ModelCache::has(const std::string& commit, const std::string& name) const {
  return fs::is_regular_file(snapshot(commit) / name);
}

bool ModelCache::is_marked_absent(const std::string& commit, const std::string& name) const {
  return fs::exists(folder_ / ".no_exist" / commit / name);
}

void ModelCache::mark_absent(const std::string& commit, const std::string& name) const {
  create(folder_ / ".no_exist" / commit / name);
}

void ModelCache::add(const HubFile& file, const std::function<void(const File&)>& complete) const {
  const File guard = lock(file.etag);
  if (has(file.commit, file.name)) return;
  const fs::path blob = folder_ / "blobs" / file.etag;
  if (!fs::exists(blob) || (file.size && std::cmp_not_equal(fs::file_size(blob), *file.size))) {
    const fs::path partial_path = blob.string() + ".incomplete";
    const File partial = create(partial_path);
    complete(partial);
    partial.sync();
    // Where locks do not work, another process may have finished first.
    std::error_code error;
    fs::rename(partial_path, blob, error);
    if (error && !fs::exists(blob)) throw fs::filesystem_error("cannot store", blob, error);
  }
  link_blob(blob, snapshot(file.commit) / file.name);
}

// Held until the file closes. As in Python, a file system that has no locks goes without.
File ModelCache::lock(const std::string& key) const {
  File file = create(locks_ / (key + ".lock"));
  if (::flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    log::info(cat("Waiting for another process that is writing to ", folder_.string()));
    while (::flock(file.descriptor(), LOCK_EX) != 0 && errno == EINTR) continue;
  }
  return file;
}

}  // namespace quadriga
