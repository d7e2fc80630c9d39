#pragma once

#include <cmath>

#include "quadriga/train/feed.h"

namespace quadriga {

// What all workers agree on after a step's backward.
struct Gradient {
  double loss = 0;
  double norm = 0;
  double loss_scale = 1;  // the factor that the parameters' buffers carry
  int stop_signal = 0;    // noted by any worker

  bool is_finite() const { return std::isfinite(loss) && std::isfinite(norm); }
};

// Leaves the gradient of `step` in the parameters. A step depends on nothing that an attempt
// changes, so one that overflows is done again at half of `loss_scale`, and one that runs out of
// device memory in smaller pieces, or failing that holding less. Unless it `is_last`, `feed`
// prepares the next meanwhile.
//
// On a lazy device, `update_unread` may record the update before the host has read anything.
using UnreadUpdate = std::function<void(const at::Tensor& norm, const at::Tensor& is_finite)>;
Gradient compute_gradient(const Engine& engine, Feed& feed, Step& step, double loss_scale,
                          bool is_last, const UnreadUpdate& update_unread = {});

}  // namespace quadriga
