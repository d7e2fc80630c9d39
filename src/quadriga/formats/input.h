#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace quadriga {

// The bytes of a user's file, under the name that messages give it.
class Input {
 public:
  // Yields the next bytes, and then none.
  using Blocks = std::function<std::string()>;

  // A regular file, of which all may be looked at before it is read.
  Input(const std::filesystem::path& file);
  // One of which only the start may.
  static Input streamed(const std::filesystem::path& file);
  // Bytes that come once. They can be opened once, and their start looked at any number of times.
  static Input piped(const std::filesystem::path& name, Blocks blocks);

  const std::filesystem::path& path() const { return path_; }
  bool is_stream() const { return static_cast<bool>(start_); }
  bool is_pipe() const { return is_pipe_; }

  Blocks open() const { return open_(); }
  // What a reader may look at to work out the format. Of a stream, the lines of its first 64 KiB.
  Input preview() const;

 private:
  Input(std::filesystem::path name, std::function<Blocks()> open);

  std::filesystem::path path_;
  std::function<Blocks()> open_;
  std::function<std::string()> start_;
  bool is_pipe_ = false;
};

}  // namespace quadriga
