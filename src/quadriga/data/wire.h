#pragma once

#include <string>
#include <string_view>

#include "quadriga/data/value.h"

namespace quadriga {

// A Value as bytes, for another worker of the same run; never for storage. Tensors arrive on the
// host. An opaque object cannot leave its process, and is an error.
std::string to_wire(const Value& value);
Value from_wire(std::string_view bytes);

}  // namespace quadriga
