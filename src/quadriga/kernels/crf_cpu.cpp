#include <cmath>

#include "quadriga/kernels/common/crf_chain.h"
#include "quadriga/kernels/vector.h"

namespace quadriga::job {
namespace {

struct OneThread {
  static constexpr int kSize = 1;
  static int member() { return 0; }
  static void wait() {}
  static double sum(double value) { return value; }
  static double largest(double value) { return value; }
  static double exp(double x) { return ::exp(x); }
  static double log(double x) { return ::log(x); }
  static void add(double* total, double value) { *total += value; }
};

}  // namespace

template <Isa>
void CrfLoss::run() const {
  parallel_rows(sentences, [&](int64_t chunk, int64_t sentence) {
    CrfChain<OneThread>(*this, sentence).run(chunk);
  });
}
template void CrfLoss::run<kIsa>() const;

}  // namespace quadriga::job
