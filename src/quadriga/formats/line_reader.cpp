#include "quadriga/formats/line_reader.h"

#include <unicode/ustring.h>

#include <algorithm>
#include <utility>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// NUL is valid UTF-8, but in practice marks UTF-16 or binary data.
bool is_text(std::string_view line) {
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8(nullptr, 0, nullptr, line.data(), static_cast<int32_t>(line.size()), &status);
  return status != U_INVALID_CHAR_FOUND && !line.contains('\0');
}

}  // namespace

std::string locate(const std::filesystem::path& path, int64_t line) {
  return cat(path.string(), ":", line);
}

bool LineReader::read_block() {
  const std::string block = blocks_();
  if (block.empty()) return false;
  buffer_.erase(0, std::exchange(start_, 0));
  buffer_ += block;
  return true;
}

std::optional<std::string_view> LineReader::next() {
  std::string_view line;
  size_t end = 0;
  do {
    const size_t searched = line.size();
    line = std::string_view(buffer_).substr(start_);
    end = line.find('\n', searched);
  } while (end == std::string_view::npos && line.size() <= kLongestLine && read_block());
  if (line.empty()) return std::nullopt;

  ++number_;
  line = line.substr(0, end);
  start_ = std::min(start_ + line.size() + 1, buffer_.size());
  if (line.size() > kLongestLine) {
    throw UserError(
        cat(locate(path_, number_), ": the line is longer than ", kLongestLine >> 20, " MiB"),
        "Write one record a line.");
  }
  if (number_ == 1 && line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (!is_text(line)) {
    throw UserError(cat(locate(path_, number_), ": expected UTF-8 text, found ", quote(line)),
                    "Save the file as UTF-8, not UTF-16 or a Windows code page. Unpack it first if "
                    "it is compressed.");
  }
  return line;
}

bool ends_lines_with_cr(const Input& input) {
  const Input::Blocks blocks = input.preview().open();
  bool has_cr = false;
  for (std::string block = blocks(); !block.empty(); block = blocks()) {
    if (block.contains('\n')) return false;
    has_cr |= block.find('\r') < block.size() - 1;
  }
  return has_cr;
}

}  // namespace quadriga
