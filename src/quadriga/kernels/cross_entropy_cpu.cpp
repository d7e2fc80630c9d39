#include "quadriga/kernels/vector.h"

namespace quadriga::job {
namespace {

// A row is summed in runs of this length, since one fp32 sum would lose its many small terms.
constexpr int64_t kRun = 1024;

double distance_below(const float* row, int64_t length, float peak) {
  Vec total(0.F);
  each_vector(length, [&](Lanes lanes) { total += lanes.fill(Vec(peak) - lanes.load(row), 0); });
  return sum(total);
}

}  // namespace

// The gradient is softmax less the target's distribution.
template <Isa>
void RowLosses::run() const {
  parallel(rows, [&](int64_t index) {
    float* const row = floats(logits) + index * stride;
    if (bias != nullptr) {
      each_vector(vocabulary, [&](Lanes lanes) { lanes.add_to(row, lanes.load(bias)); });
    }
    const float peak = largest(row, vocabulary);
    const double right = row[targets[index]] - peak;
    double below = 0;
    double total = 0;
    for (int64_t at = 0; at < vocabulary; at += kRun) {
      const int64_t length = smaller(kRun, vocabulary - at);
      if (smoothing > 0) below += distance_below(row + at, length, peak);
      total += exponentiate(row + at, length, peak);
    }
    const auto size = static_cast<double>(vocabulary);
    results[2 * index] =
        static_cast<float>(log(total) - (1 - smoothing) * right + smoothing * below / size);
    results[2 * index + 1] = static_cast<float>(right - log(total));
    if (slope == 0) return;

    const Vec share(static_cast<float>(slope / total));
    const Vec spread(static_cast<float>(-slope * smoothing / size));
    each_vector(vocabulary,
                [&](Lanes lanes) { lanes.store(row, fmadd(lanes.load(row), share, spread)); });
    row[targets[index]] -= slope * (1 - smoothing);
  });
}
template void RowLosses::run<kIsa>() const;

}  // namespace quadriga::job
