#pragma once

#include <map>
#include <thread>

#include "quadriga/nn/initial.h"
#include "quadriga/parallel/block_executor.h"
#include "quadriga/parallel/shards.h"

namespace quadriga::testing {

using Tensors = std::map<std::string, at::Tensor>;

// Runs `body` on each of `count` workers: threads, joined by real Gloo.
inline void on_workers(int count, const std::function<void(Communicator&)>& body) {
  const Store store = Store::serve({}, Store::Reach::kThisMachine, std::chrono::seconds(60));
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int rank = 0; rank < count; ++rank) {
    threads.emplace_back([&, rank] { body(*connect_workers(store.reconnect(), rank, count)); });
  }
}

// The same values in any layout.
inline void fill_at_random(Executor& executor, double deviation) {
  for (const Portion& portion : executor.weights(Executor::Which::kAll)) {
    portion.fill([&](const at::Tensor& whole) {
      Initial::normal(deviation).fill(whole, portion.tensor.name, 0);
    });
  }
}

// Copies, on the first worker's host.
inline Tensors collect(const Portions& portions, Communicator& workers) {
  Tensors all;
  lend_to_first(portions, workers, [&](const LazyTensors& tensors) {
    for (const LazyTensor& tensor : tensors) all[tensor.name] = tensor.values().cpu().clone();
  });
  return all;
}

// Of the parameters that have one.
inline Portions gradients_of(const Model& model) {
  Portions all;
  for (const Parameter* parameter : model.parameters()) {
    if (!parameter->has_gradient()) continue;
    Held held = parameter->share().weights;
    held.elements = parameter->share().gradient;
    all.append_range(parameter->split(held));
  }
  return all;
}

}  // namespace quadriga::testing
