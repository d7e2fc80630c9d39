#include "quadriga/text/protobuf.h"

#include <bit>
#include <cstring>

namespace quadriga::protobuf {

bool Message::next() {
  if (rest_.empty()) return false;
  key_ = take_varint();
  if (key_ >> 3 == 0) throw Malformed();
  switch (key_ & 7) {
    case kVarint:
      bits_ = take_varint();
      break;
    case kFixed64:
      std::memcpy(&bits_, take(8).data(), 8);
      break;
    case kFixed32:
      std::memcpy(&bits_, take(4).data(), 4);
      break;
    case kBytes:
      text_ = take(take_varint());
      break;
    default:
      throw Malformed();
  }
  return true;
}

float Message::real() const {
  static_assert(std::endian::native == std::endian::little);
  return std::bit_cast<float>(number());
}

std::string_view Message::take(uint64_t size) {
  if (size > rest_.size()) throw Malformed();
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return taken;
}

// Seven bits a byte, lowest first. The top bit says that more follow.
uint64_t Message::take_varint() {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(take(1).front());
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  throw Malformed();
}

}  // namespace quadriga::protobuf
