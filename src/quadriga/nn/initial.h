#pragma once

#include "quadriga/kernels/parameter.h"

// First values for a new head. They are a function of the seed and the tensor's name.
namespace quadriga {

void fill_normal(const Parameter& parameter, int64_t seed, double deviation);
// Between -bound and bound.
void fill_uniform(const Parameter& parameter, int64_t seed, double bound);
void fill_zeros(const Parameter& parameter);

}  // namespace quadriga
