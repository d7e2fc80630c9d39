#pragma once

#include <cstdint>
#include <string_view>

#include "quadriga/base/mix.h"

// Randomness as a function. A key is derived from where a number is needed (seed, step, example,
// site, position), so nothing depends on the order of calls and there is no state to save. Only
// 32-bit integer operations are used, which every device has.
namespace quadriga::random {

constexpr uint32_t derive(uint32_t key, int64_t number) {
  const auto bits = static_cast<uint64_t>(number);
  return draw(draw(key, static_cast<uint32_t>(bits)), static_cast<uint32_t>(bits >> 32));
}

constexpr uint32_t derive(uint32_t key, std::string_view name) {
  for (const char letter : name) key = draw<uint32_t>(key, static_cast<unsigned char>(letter));
  return key;
}

// key(seed, "dropout", step, example)
template <class... Parts>
constexpr uint32_t key(const Parts&... parts) {
  uint32_t result = 0;
  ((result = derive(result, parts)), ...);
  return result;
}

// In the open interval (0, 1).
constexpr double uniform(uint32_t key, uint32_t counter) {
  return (draw(key, counter) + 0.5) * 0x1p-32;
}

}  // namespace quadriga::random
