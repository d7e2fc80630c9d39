#pragma once

#include <string>
#include <string_view>

#include "quadriga/data/value.h"

namespace quadriga {

// A Value as bytes, for another worker of the same run; never for storage. Tensors arrive on the
// host. An opaque object is an error, unless there is a codec for it.
std::string to_wire(const Value& value);
Value from_wire(std::string_view bytes);

struct OpaqueCodec {
  std::string (*encode)(const Value& object) = nullptr;
  Value (*decode)(const std::string& bytes) = nullptr;
};
// Before any run starts.
void set_opaque_codec(const OpaqueCodec& codec);

}  // namespace quadriga
