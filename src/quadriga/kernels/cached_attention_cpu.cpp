#include <cstring>

#include "quadriga/kernels/vector.h"

namespace quadriga::job {
namespace {

// Neighbouring rows are mostly beams of one prompt, which find each other's entries in cache.
constexpr int64_t kRowsInTask = 4;

// All heads at once, so that each entry is read from its start to its end.
void attend(const CachedAttention& job, int64_t row) {
  const AttentionForm& form = job.form;
  const int64_t size = form.head_size;
  const int64_t group = form.heads / form.key_heads;
  const int64_t key_width = form.key_heads * size;
  const int64_t length = job.lengths[row];
  const int64_t seen = form.window > 0 ? smaller(length, form.window) : length;
  const int64_t* entries = job.entries + row * job.longest + length - seen;
  const float* query = floats(job.queries) + row * job.query_stride;
  const auto scale = static_cast<float>(form.scale);

  float* const weights = scratch(Scratch::kKernel, form.heads * seen);
  for (int64_t at = 0; at < seen; ++at) {
    const float* keys = floats(job.cache) + entries[at] * 2 * key_width;
    for (int64_t head = 0; head < form.heads; ++head) {
      const float* key = keys + head / group * size;
      Vec total(0.F);
      each_vector(size, [&](Lanes lanes) {
        total = fmadd(lanes.load(query + head * size), lanes.load(key), total);
      });
      weights[head * seen + at] = sum(total) * scale;
    }
  }
  for (int64_t head = 0; head < form.heads; ++head) {
    float* const scores = weights + head * seen;
    if (job.distance_bias != nullptr) {
      const float* bias = job.distance_bias + head * job.distances + job.distances / 2 + 1 - seen;
      each_vector(seen, [&](Lanes lanes) { lanes.add_to(scores, lanes.load(bias)); });
    }
    softmax(scores, seen, 1);
  }
  float* const y = floats(job.y) + row * form.heads * size;
  std::memset(y, 0, form.heads * size * sizeof(float));
  for (int64_t at = 0; at < seen; ++at) {
    const float* values = floats(job.cache) + entries[at] * 2 * key_width + key_width;
    for (int64_t head = 0; head < form.heads; ++head) {
      const float* value = values + head / group * size;
      float* const mixed = y + head * size;
      const Vec weight(weights[head * seen + at]);
      each_vector(size, [&](Lanes lanes) {
        lanes.store(mixed, fmadd(weight, lanes.load(value), lanes.load(mixed)));
      });
    }
  }
}

}  // namespace

template <Isa>
void CachedAttention::run() const {
  const int64_t share = smaller(kRowsInTask, ceil_div(rows, threads()));
  parallel(ceil_div(rows, share), [&](int64_t task) {
    for (int64_t row = task * share; row < smaller(rows, (task + 1) * share); ++row) {
      attend(*this, row);
    }
  });
}
template void CachedAttention::run<kIsa>() const;

}  // namespace quadriga::job
