#pragma once

#include <cstdint>

// The generator under base/random.h. GPU kernels include this file too.
namespace quadriga::random {

inline constexpr uint32_t kFirstMultiplier = 0x85ebca6b;
inline constexpr uint32_t kSecondMultiplier = 0xc2b2ae35;
inline constexpr uint32_t kOffset = 0x9e3779b9;

// A bijection in which each input bit moves every output bit (the constants of MurmurHash3's
// finaliser; the offset keeps 0 from being a fixed point). `Bits` is uint32_t or a vector of them.
template <class Bits>
constexpr Bits mix(Bits x) {
  x += kOffset;
  x = (x ^ (x >> 16)) * kFirstMultiplier;
  x = (x ^ (x >> 13)) * kSecondMultiplier;
  return x ^ (x >> 16);
}

// Number `counter` of the sequence that `key` names.
template <class Bits>
constexpr Bits draw(uint32_t key, Bits counter) {
  return mix(mix(counter) ^ key);
}

}  // namespace quadriga::random
