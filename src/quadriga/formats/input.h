#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace quadriga {

class File;

// The bytes of a user's file, under the name that messages give it.
class Input {
 public:
  // Yields the next bytes, and then none.
  using Blocks = std::function<std::string()>;

  // Data in another form, of which JSON Lines were made.
  struct Origin {
    std::string name;
    // Of each column that holds classes, all their names in order.
    std::map<std::string, std::vector<std::string>> classes;
  };

  // A regular file, of which all may be looked at before it is read. Or a folder, for a reader
  // that takes one: to open it is a UserError.
  Input(const std::filesystem::path& file);
  // One of which only the start may.
  static Input streamed(const std::filesystem::path& file);
  // Bytes that come once. They can be opened once, and their start looked at any number of times.
  static Input piped(const std::filesystem::path& name, Blocks blocks);
  // Such JSON Lines, in a file that is kept open since it may have no name, or as a pipe.
  static Input converted(const Origin& origin, const std::filesystem::path& file, bool is_stream);
  static Input converted(const Origin& origin, Blocks blocks);

  const std::filesystem::path& path() const { return path_; }
  // Where the bytes lie. Empty for a pipe.
  const std::filesystem::path& file() const { return file_; }
  bool is_stream() const { return static_cast<bool>(start_); }
  bool is_pipe() const { return is_pipe_; }
  bool is_folder() const { return is_folder_; }
  bool is_converted() const { return static_cast<bool>(origin_); }
  // Empty unless the data names them.
  std::vector<std::string> classes_in(const std::string& column) const;

  Blocks open() const { return open_(); }
  // What a reader may look at to work out the format. Of a stream, the lines of its first 64 KiB.
  Input preview() const;
  // Of a streamed file, the same with all of it to look at.
  Input whole() const;

 private:
  Input(std::filesystem::path name, std::function<Blocks()> open);

  std::filesystem::path path_, file_;
  std::shared_ptr<const Origin> origin_;
  std::shared_ptr<const File> kept_open_;
  std::function<Blocks()> open_;
  std::function<std::string()> start_;
  bool is_pipe_ = false;
  bool is_folder_ = false;
};

}  // namespace quadriga
