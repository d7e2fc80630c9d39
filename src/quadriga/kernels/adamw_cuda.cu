#include "quadriga/kernels/common/elements.h"
#include "quadriga/kernels/cuda/together.h"

namespace quadriga::gpu {

// A block takes a chunk of Count x Threads elements. All its loads are under way before it stores.
template <int Count, int Threads>
void adamw(const job::AdamW& job) {
  const job::AdamW::Tensor chunk = job.chunk(block_x());
  job::AdamWElement<Maths> elements[Count];
  float gradients[Count];
  const auto each_element = [&](const auto& body) {
    each<Count>([&](int i) {
      if (const int at = i * Threads + thread(); at < chunk.count) body(i, at);
    });
  };
  each_element([&](int i, int at) {
    elements[i] = {chunk.weight[at], chunk.mean[at], chunk.square[at]};
    gradients[i] = chunk.gradient[at];
  });
  each_element([&](int i, int at) {
    const job::AdamWElement<Maths> updated = elements[i].after(job.step, gradients[i]);
    chunk.weight[at] = updated.weight;
    chunk.mean[at] = updated.mean;
    chunk.square[at] = updated.square;
  });
}

}  // namespace quadriga::gpu
