#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace quadriga {

namespace fs = std::filesystem;

// An open file descriptor.
class File {
 public:
  // A regular file that the user named: failure is a UserError.
  static File open_input(const fs::path& path);
  // open(2). Failure, here and in every member, is a std::system_error that names the path.
  File(const fs::path& path, int flags);
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  int descriptor() const { return descriptor_; }
  int64_t size() const;
  void read_at(int64_t offset, void* bytes, size_t count) const;
  void write(std::string_view bytes) const;
  void sync() const;

 private:
  [[noreturn]] void fail(const char* action) const;

  fs::path path_;
  int descriptor_ = -1;
};

// Whether `path` is "-", for standard input, or names a pipe.
bool is_pipe(const fs::path& path);

// Reads such a path as its bytes come.
class Pipe {
 public:
  explicit Pipe(const fs::path& path);

  // Waits for the next bytes; empty at the end. A deferred stop signal ends the wait as Stopped.
  std::string read() const;

 private:
  std::optional<File> named_;
};

// A file that takes its name only once it is whole and on disk. Dropped before commit(), it leaves
// nothing behind, and any earlier file of that name is untouched.
class PendingFile {
 public:
  explicit PendingFile(const fs::path& path);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  void write(std::string_view bytes) { file_.write(bytes); }
  void commit();

 private:
  fs::path path_;
  fs::path partial_;
  File file_;
};

std::string read_file(const fs::path& path);
void write_file(const fs::path& path, std::string_view bytes);

// Makes the renames and removals in a folder durable.
void sync_folder(const fs::path& folder);

}  // namespace quadriga
