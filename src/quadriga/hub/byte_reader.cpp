#include "quadriga/hub/byte_reader.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "quadriga/base/strings.h"

namespace quadriga {

void ByteReader::skip(uint64_t count) {
  if (std::cmp_greater(count, left())) {
    throw Damage(cat("the file is cut short: the data at byte ", position_, " should end after ",
                     count, " more, and there is room for ", std::max<int64_t>(left(), 0)));
  }
  position_ += static_cast<int64_t>(count);
}

std::string_view ByteReader::bytes(uint64_t count) {
  constexpr int64_t kBufferBytes = 4096;
  const int64_t start = position_;
  skip(count);
  if (position_ > buffered_from_ + std::ssize(buffer_)) {
    buffered_from_ = start;
    buffer_.resize(count + std::min(left(), kBufferBytes));
    file_.read_at(start, buffer_.data(), buffer_.size());
  }
  return std::string_view(buffer_).substr(start - buffered_from_, count);
}

uint64_t ByteReader::number(size_t width) {
  uint64_t value = 0;
  std::memcpy(&value, bytes(width).data(), width);
  return value;
}

}  // namespace quadriga
