#pragma once

#include <cstdint>

namespace quadriga {

// In bytes.
struct MemoryUse {
  int64_t now = 0;
  int64_t peak = 0;
};

}  // namespace quadriga
