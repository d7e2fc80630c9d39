#include "quadriga/formats/input.h"

#include <memory>
#include <utility>

#include "quadriga/base/files.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/line_reader.h"

namespace quadriga {
namespace {

constexpr int64_t kBlock = 64 << 10;
constexpr size_t kPreview = 64 << 10;

Input::Blocks blocks_of(const fs::path& path) {
  const auto file = std::make_shared<File>(File::open_input(path));
  return [file, size = file->size(), offset = int64_t{0}]() mutable {
    std::string block(std::min(kBlock, size - offset), '\0');
    file->read_at(offset, block.data(), block.size());
    offset += std::ssize(block);
    return block;
  };
}

// A stream's preview, and whatever was read with it. The preview does not depend on the sizes of
// the blocks.
class Start {
 public:
  explicit Start(Input::Blocks blocks) : blocks_(std::move(blocks)) {}

  std::string preview() {
    while (end_ == std::string::npos && !ended_ && read_.size() <= LineReader::kLongestLine) {
      const size_t searched = std::max(read_.size(), kPreview);
      read_ += next();
      end_ = read_.find('\n', searched);
    }
    return read_.substr(0, end_);
  }

  const std::string& read() const { return read_; }

  std::string next() {
    std::string block = ended_ ? "" : blocks_();
    ended_ = block.empty();
    return block;
  }

 private:
  Input::Blocks blocks_;
  std::string read_;
  size_t end_ = std::string::npos;
  bool ended_ = false;
};

}  // namespace

Input::Input(fs::path name, std::function<Blocks()> open)
    : path_(std::move(name)), open_(std::move(open)) {}

Input::Input(const fs::path& file) : Input(file, [file] { return blocks_of(file); }) {
  std::error_code ignored;
  is_folder_ = fs::is_directory(file, ignored);
  if (!is_folder_) File::open_input(file);
  file_ = file;
}

Input Input::streamed(const fs::path& file) {
  Input input(file);
  input.start_ = [file] { return Start(blocks_of(file)).preview(); };
  return input;
}

Input Input::piped(const fs::path& name, Blocks blocks) {
  const auto start = std::make_shared<Start>(std::move(blocks));
  Input input(name, [start]() -> Blocks {
    start->preview();
    return [start, first = true]() mutable {
      return std::exchange(first, false) ? start->read() : start->next();
    };
  });
  input.start_ = [start] { return start->preview(); };
  input.is_pipe_ = true;
  return input;
}

Input Input::converted(const Origin& origin, const fs::path& file, bool is_stream) {
  auto kept = std::make_shared<const File>(File::open_input(file));
  const fs::path own = cat("/proc/self/fd/", kept->descriptor());
  Input input = is_stream ? streamed(own) : Input(own);
  input.path_ = origin.name;
  input.origin_ = std::make_shared<const Origin>(origin);
  input.kept_open_ = std::move(kept);
  return input;
}

Input Input::converted(const Origin& origin, Blocks blocks) {
  Input input = piped(origin.name, std::move(blocks));
  input.origin_ = std::make_shared<const Origin>(origin);
  return input;
}

std::vector<std::string> Input::classes_in(const std::string& column) const {
  if (!origin_ || !origin_->classes.contains(column)) return {};
  return origin_->classes.at(column);
}

Input Input::whole() const {
  Input input = *this;
  input.start_ = nullptr;
  return input;
}

Input Input::preview() const {
  if (!is_stream()) return *this;
  return {path_, [bytes = start_()]() -> Blocks {
            return [left = bytes]() mutable { return std::exchange(left, {}); };
          }};
}

}  // namespace quadriga
