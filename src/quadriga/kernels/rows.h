#pragma once

#include "quadriga/kernels/dropout.h"
#include "quadriga/kernels/parameter.h"

// One pass over [tokens, width], outside autograd.
namespace quadriga {

// x after dropout, as `type`: x itself if that changes nothing. Its columns' sums are added to the
// gradient of `bias`. Only for an x that has kernels.
at::Tensor copy_rows(const at::Tensor& x, at::ScalarType type, const Dropout& use,
                     Parameter* bias = nullptr);

// These two take any x. The first takes any shape, and the second a null or frozen bias.
at::Tensor converted(const at::Tensor& x, at::ScalarType type);
void add_column_sums(const at::Tensor& x, Parameter* bias);

}  // namespace quadriga
