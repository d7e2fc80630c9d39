#pragma once

#include <cstdint>

// In fp16, small gradients vanish unless the loss is multiplied first. A step that overflows is
// done again at half the factor, not dropped, so the run has the steps of an fp32 run. The factor
// is a power of two, and changes no digit.
namespace quadriga::loss_scale {

inline constexpr double kFirst = 1 << 16;
inline constexpr double kLargest = 1 << 24;
inline constexpr int64_t kStepsBetweenDoublings = 1000;

// The factor to try for `step`, from 0, if the last to work was `scale`.
constexpr double to_try(double scale, int64_t step) {
  const bool doubles = step > 0 && step % kStepsBetweenDoublings == 0 && scale < kLargest;
  return doubles ? 2 * scale : scale;
}

}  // namespace quadriga::loss_scale
