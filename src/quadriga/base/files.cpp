#include "quadriga/base/files.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>
#include <utility>

#include "quadriga/base/error.h"
#include "quadriga/base/signals.h"
#include "quadriga/base/strings.h"

namespace quadriga {

File File::open_input(const fs::path& path) {
  std::error_code ignored;
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored)) {
    throw UserError(cat(path.string(), ": expected a file, found a ",
                        fs::is_directory(path, ignored) ? "folder" : "pipe or device"),
                    "Name a regular file.");
  }
  try {
    return {path, O_RDONLY};
  } catch (const std::system_error& error) {
    throw UserError(error.what(), "Check the path and its permissions.");
  }
}

File::File(const fs::path& path, int flags)
    : path_(path), descriptor_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail("open");
}

File::File(File&& other) noexcept { *this = std::move(other); }

File& File::operator=(File&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

int64_t File::size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) fail("measure");
  return status.st_size;
}

void File::read_at(int64_t offset, void* bytes, size_t count) const {
  for (size_t done = 0; done < count;) {
    const ssize_t got = ::pread(descriptor_, static_cast<char*>(bytes) + done, count - done,
                                offset + static_cast<int64_t>(done));
    if (got == 0) errno = ENODATA;
    if (got <= 0 && errno != EINTR) fail("read");
    if (got > 0) done += got;
  }
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t put = ::write(descriptor_, bytes.data(), bytes.size());
    if (put < 0 && errno != EINTR) fail("write");
    if (put > 0) bytes.remove_prefix(put);
  }
}

void File::sync() const {
  // EINVAL: this file system has nothing to sync.
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail("sync");
}

void File::fail(const char* action) const {
  const int code = errno;
  throw std::system_error(code, std::generic_category(),
                          cat("cannot ", action, " ", path_.string()));
}

bool is_pipe(const fs::path& path) {
  std::error_code ignored;
  return path == "-" || fs::is_fifo(path, ignored);
}

Pipe::Pipe(const fs::path& path) {
  if (path != "-") named_.emplace(path, O_RDONLY | O_NONBLOCK);  // or open() waits for a writer
}

std::string Pipe::read() const {
  constexpr int kMillisecondsBetweenChecks = 100;
  pollfd watched{named_ ? named_->descriptor() : STDIN_FILENO, POLLIN};
  std::string bytes(size_t{64} << 10, '\0');
  while (true) {
    if (const int signal = DeferredStops::pending()) throw Stopped(signal);
    if (::poll(&watched, 1, kMillisecondsBetweenChecks) <= 0) continue;
    const ssize_t got = ::read(watched.fd, bytes.data(), bytes.size());
    if (got >= 0) return bytes.substr(0, got);
    if (errno != EINTR && errno != EAGAIN) {
      throw std::system_error(errno, std::generic_category(), "cannot read from the pipe");
    }
  }
}

PendingFile::PendingFile(const fs::path& path)
    : path_(path),
      partial_(path.parent_path() / cat(".", path.filename().string(), ".partial")),
      file_(partial_, O_WRONLY | O_CREAT | O_TRUNC) {}

PendingFile::~PendingFile() {
  std::error_code ignored;
  fs::remove(partial_, ignored);
}

void PendingFile::commit() {
  file_.sync();
  fs::rename(partial_, path_);
}

std::string read_file(const fs::path& path) {
  const File file = File::open_input(path);
  std::string bytes(file.size(), '\0');
  file.read_at(0, bytes.data(), bytes.size());
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes) {
  PendingFile file(path);
  file.write(bytes);
  file.commit();
}

void sync_folder(const fs::path& folder) { File(folder, O_RDONLY | O_DIRECTORY).sync(); }

}  // namespace quadriga
