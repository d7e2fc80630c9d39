#include "quadriga/kernels/cuda/together.h"

namespace quadriga::gpu {

// A block reads one row twice: for its peak and sum, and to replace it by its gradient, which is
// softmax less the target's distribution. The stride is a multiple of Count.
template <int Count, int Threads, int Type>
void row_losses(const job::RowLosses& job) {
  const int64_t row = block_x() * job.stride;
  const auto vocabulary = static_cast<int>(job.vocabulary);
  const auto target = static_cast<int>(job.targets[block_x()]);
  const auto each_part = [&](const auto& body) {
    for (int column = thread() * Count; column < vocabulary; column += Threads * Count) {
      Floats<Count> logits = load<Type, Count>(job.logits, row + column);
      each<Count>([&](int i) {
        if (column + i >= vocabulary) {
          logits[i] = 2 * kLowest;
        } else if (job.bias != nullptr) {
          logits[i] += job.bias[column + i];
        }
      });
      body(logits, column);
    }
  };
  const float right =
      load<Type, 1>(job.logits, row + target)[0] + (job.bias != nullptr ? job.bias[target] : 0);

  float own_peak = kLowest;
  Floats<2> totals{};  // of exp(logit - peak), and of right - logit
  each_part([&](const Floats<Count>& logits, int column) {
    float higher = own_peak;
    each<Count>([&](int i) { higher = fmaxf(higher, logits[i]); });
    totals[0] *= expf(own_peak - higher);
    own_peak = higher;
    each<Count>([&](int i) {
      totals[0] += expf(logits[i] - higher);
      if (column + i < vocabulary) totals[1] += right - logits[i];
    });
  });
  OverBlock<Threads> all;
  const float peak = all.template one<Largest>(own_peak);
  totals[0] *= expf(own_peak - peak);
  totals = all.template combine<Sum>(totals);
  const float spread = job.smoothing / static_cast<float>(vocabulary);
  if (thread() == 0) {
    const float log_probability = right - peak - static_cast<float>(log(double{totals[0]}));
    job.results[2 * block_x()] = (spread > 0 ? spread * totals[1] : 0) - log_probability;
    job.results[2 * block_x() + 1] = log_probability;
  }
  if (job.slope == 0) return;

  const float share = 1 / totals[0];
  each_part([&](Floats<Count>& logits, int column) {
    each<Count>([&](int i) {
      const float wanted = column + i == target ? spread + 1 - job.smoothing : spread;
      logits[i] = (expf(logits[i] - peak) * share - wanted) * job.slope;
    });
    store<Type>(job.logits, row + column, logits);
  });
}

}  // namespace quadriga::gpu
