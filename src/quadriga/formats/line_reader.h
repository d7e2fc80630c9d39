#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "quadriga/formats/input.h"

namespace quadriga {

// "train.conll:412", with which a message about a line starts.
std::string locate(const std::filesystem::path& path, int64_t line);

// Streams the lines of a UTF-8 file. Only LF and CRLF end a line: U+2028, U+0085 and a lone CR stay
// inside it, so that files aligned by line stay aligned.
class LineReader {
 public:
  static constexpr size_t kLongestLine = size_t{256} << 20;  // bytes

  explicit LineReader(const Input& input) : path_(input.path()), blocks_(input.open()) {}

  // The next line, without its end or the file's byte-order mark, valid until the next call. A line
  // that is too long, is not UTF-8 or holds a NUL is a UserError.
  std::optional<std::string_view> next();

  // Of the line last returned, from 1.
  int64_t number() const { return number_; }
  const std::filesystem::path& path() const { return path_; }

 private:
  // Drops the lines already returned and appends a block. False at the end of the file.
  bool read_block();

  std::filesystem::path path_;
  Input::Blocks blocks_;
  std::string buffer_;
  size_t start_ = 0;  // of the next line, in buffer_
  int64_t number_ = 0;
};

// Whether the file has CRs inside it and no LF, as old Mac programs and Excel for Mac can write.
bool ends_lines_with_cr(const Input& input);

}  // namespace quadriga
