#pragma once

#include <cstdint>

namespace quadriga {

// 0 where there is nothing to divide by.
inline double ratio(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

// How many items an output has, how many its reference has, and how many they share.
struct Overlap {
  int64_t output = 0;
  int64_t reference = 0;
  int64_t shared = 0;

  Overlap& operator+=(const Overlap& other) {
    output += other.output;
    reference += other.reference;
    shared += other.shared;
    return *this;
  }
  double precision() const { return ratio(shared, output); }
  double recall() const { return ratio(shared, reference); }
  double f1() const { return ratio(2 * shared, output + reference); }
};

}  // namespace quadriga
