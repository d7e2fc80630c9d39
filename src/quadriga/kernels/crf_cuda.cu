#include "quadriga/kernels/common/crf_chain.h"
#include "quadriga/kernels/cuda/together.h"

namespace quadriga::gpu {

struct WarpCrew {
  static constexpr int kSize = kWarp;
  static int member() { return lane(); }
  static void wait() { wait_for_warp(); }
  static double sum(double value) { return over_lanes<Sum>(value); }
  static double largest(double value) { return over_lanes<Largest>(value); }
  static double exp(double x) { return ::exp(x); }
  static double log(double x) { return ::log(x); }
  static void add(double* total, double value) { add_atomically(total, value); }
};

template <int Threads>
void crf_loss(const job::CrfLoss& job) {
  static_assert(Threads == kWarp);
  job::CrfChain<WarpCrew>(job, block_x()).run(0);
}

}  // namespace quadriga::gpu
