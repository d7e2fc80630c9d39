#pragma once

#include "quadriga/device/communicator.h"
#include "quadriga/hub/safetensors.h"
#include "quadriga/kernels/portion.h"

// Between the workers' portions and the first worker's files. Tensors go one at a time, by way of
// the host, so nothing ever holds more than one of them whole. All workers make the same calls.
namespace quadriga {

// Runs `use` on the first worker, with all of `portions` as whole tensors. The others stand by to
// send their shards of those that it asks for.
void lend_to_first(const Portions& portions, Communicator& workers,
                   const std::function<void(const LazyTensors&)>& use);

// Fills each of `portions` with what `read` gives on the first worker.
void fill_from_first(const Portions& portions, Communicator& workers,
                     const std::function<void(const std::string& name, const at::Tensor&)>& read);

}  // namespace quadriga
