#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <vector>

#include "quadriga/kernels/parameter.h"

// All that Quadriga asks of LibTorch's autograd, whose headers are slow to compile.
namespace quadriga {

// From the contiguous gradient of an operation's output, those of its first inputs. A kernel adds
// its parameters' gradients to their buffers itself, so they need no entry.
using Backward = std::function<std::vector<at::Tensor>(const at::Tensor& output_gradient)>;

// Enters `output`, which a kernel computed from `inputs` and `parameters`, in the autograd graph.
// Any of those may be absent. `backward` runs at most once, and what it captured is freed straight
// after.
at::Tensor with_backward(at::Tensor output, c10::ArrayRef<at::Tensor> inputs,
                         c10::ArrayRef<Parameter*> parameters, Backward backward);

void run_backward(const std::vector<at::Tensor>& outputs, const std::vector<at::Tensor>& gradients);

}  // namespace quadriga
