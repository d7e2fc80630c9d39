#pragma once

#include <cstdint>

namespace quadriga::tables {

// A set of an enum's values, of which kCount is the last. The parser reads it as a row of features.
template <class Enum>
class Flags {
 public:
  static constexpr int kCount = static_cast<int>(Enum::kCount);
  static_assert(kCount <= 32);

  void set(Enum flag, bool holds = true) { bits_ |= (holds ? 1U : 0U) << static_cast<int>(flag); }
  bool has(Enum flag) const { return (bits_ >> static_cast<int>(flag) & 1U) != 0; }

 private:
  uint32_t bits_ = 0;
};

}  // namespace quadriga::tables
