#pragma once

#include "quadriga/train/plan/choices.h"

// How fast a layout would be. The rates behind this are round figures for a kind of device, and
// were not measured: they serve to rank layouts, and are never shown.
namespace quadriga {

// Multiply-adds a second.
double speed_of(const Seat& seat, c10::ScalarType product_type);

// In a piece of so many tokens, reading the weights and starting the kernels takes half the time.
int64_t break_even_tokens(const DeviceInfo& device);

// With the step's part of the evaluations; without training, for those alone. `speeds` are those of
// the first worker's stages.
double seconds_for_step(const Situation& situation, const std::vector<double>& speeds,
                        const Plan& plan);

}  // namespace quadriga
