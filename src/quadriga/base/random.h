#pragma once

#include <cstdint>
#include <string_view>

// Randomness as a function. A key is derived from where a number is needed (seed, step, example,
// site, position), so nothing depends on the order of calls and there is no state to save. Only
// 32-bit integer operations are used, which every device has.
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
