#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "quadriga/base/files.h"

namespace quadriga {

// A file's bytes are not what they should be. The message is a cause, without the file's name.
class Damage : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Reads a range of a file in order, through a buffer. To go past the range is Damage.
class ByteReader {
 public:
  ByteReader(const File& file, int64_t begin, int64_t limit)
      : file_(file), position_(begin), limit_(limit), buffered_from_(begin) {}

  int64_t position() const { return position_; }
  int64_t left() const { return limit_ - position_; }

  void skip(uint64_t count);
  // Valid until the next read.
  std::string_view bytes(uint64_t count);
  // Little-endian, of up to 8 bytes.
  uint64_t number(size_t width);

 private:
  const File& file_;
  int64_t position_;
  int64_t limit_;
  int64_t buffered_from_;
  std::string buffer_;
};

}  // namespace quadriga
