#include "quadriga/kernels/cuda/together.h"

namespace quadriga::gpu {

// A block takes some columns of one part. Each of its warps sums some of the chunks.
template <int Side>
void add_chunks(const job::AddChunks& job) {
  const int64_t part = block_y();
  const int64_t column = block_x() * Side + lane();
  float* const gradient = job.gradients[part];
  if (gradient == nullptr) return;
  float sum = 0;
  if (column < job.width) {
#pragma unroll 8
    for (int64_t chunk = warp(); chunk < job.chunks; chunk += Side) {
      sum += job.sums[(chunk * job.parts + part) * job.width + column];
    }
  }
  auto* const sums = reinterpret_cast<float (*)[Side]>(shared_memory());
  sums[warp()][lane()] = sum;
  wait_for_block();
  if (warp() != 0 || column >= job.width) return;
  each<Side - 1>([&](int other) { sum += sums[other + 1][lane()]; });
  gradient[column] = job.accumulates[part] ? gradient[column] + sum : sum;
}

}  // namespace quadriga::gpu
