#include "quadriga/kernels/cuda/together.h"

namespace quadriga::gpu {

// A block takes one head of one row. Its warps take the keys in turn, each with a softmax of its
// own, and these are joined at the end.
template <int Type, int Size, int Threads>
void cached_attention(const job::CachedAttention& job) {
  constexpr int kEach = static_cast<int>(ceil_div(Size, kWarp));
  const AttentionForm& form = job.form;
  const int64_t row = block_x();
  const int64_t head = block_y();
  const int64_t key_at = head / (form.heads / form.key_heads) * Size;
  const int64_t length = job.lengths[row];
  const int64_t seen = form.window > 0 ? smaller(length, form.window) : length;
  const auto read = [&](const void* all, int64_t first, int i) {
    const int column = i * kWarp + lane();
    return column < Size ? load<Type, 1>(all, first + column)[0] : 0.F;
  };
  float query[kEach];
  each<kEach>(
      [&](int i) { query[i] = read(job.queries, row * job.query_stride + head * Size, i); });

  float y[kEach] = {};
  float peak = kLowest;
  float total = 0;
  for (int64_t at = length - seen + warp(); at < length; at += Threads / kWarp) {
    const int64_t first = job.entries[row * job.longest + at] * 2 * form.key_width() + key_at;
    float score = 0;
    float value[kEach];
    each<kEach>([&](int i) {
      score += query[i] * read(job.cache, first, i);
      value[i] = read(job.cache, first + form.key_width(), i);
    });
    score = over_lanes<Sum>(score) * static_cast<float>(form.scale);
    if (job.distance_bias != nullptr) {
      score += job.distance_bias[head * job.distances + job.distances / 2 + at + 1 - length];
    }
    const float shrink = expf(peak - fmaxf(peak, score));
    peak = fmaxf(peak, score);
    const float weight = expf(score - peak);
    total = total * shrink + weight;
    each<kEach>([&](int i) { y[i] = y[i] * shrink + weight * value[i]; });
  }

  OverBlock<Threads> all;
  const float shrink = expf(peak - all.template one<Largest>(peak));
  const float share = shrink / all.template one<Sum>(lane() == 0 ? total * shrink : 0);
  wait_for_block();
  auto* const parts = reinterpret_cast<float (*)[kEach * kWarp]>(shared_memory());
  each<kEach>([&](int i) { parts[warp()][i * kWarp + lane()] = y[i] * share; });
  wait_for_block();
  for (int column = thread(); column < Size; column += Threads) {
    Floats<1> sum{};
    each<Threads / kWarp>([&](int other) { sum[0] += parts[other][column]; });
    store<Type>(job.y, (row * form.heads + head) * Size + column, sum);
  }
}

}  // namespace quadriga::gpu
