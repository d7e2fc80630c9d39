// A block holds one row in its registers, Count neighbouring columns at a time to a thread.

#include "quadriga/kernels/cuda/together.h"

namespace quadriga::gpu {

template <int Width, int Count, int Threads>
struct Row {
  static constexpr int kTurns = static_cast<int>(ceil_div(Width, Count* Threads));
  using Held = Floats<Count>[kTurns];

  template <class Body>
  static void each_turn(const Body& body) {
    each<kTurns>([&](int turn) {
      const int column = (turn * Threads + thread()) * Count;
      if (column < Width) body(turn, column);
    });
  }
};

template <int Width, int Count, int Threads, int Input, int Kept, int Output>
void norm_forward(const job::NormForward& job) {
  using R = Row<Width, Count, Threads>;
  const int64_t token = block_x();
  const int64_t row = token * Width;
  const RowDropout drop(job.mask, token);
  typename R::Held z;
  float total = 0;
  R::each_turn([&](int turn, int column) {
    z[turn] = load<Input, Count>(job.x, row + column);
    const Floats<Count> bias = load_or_zeros<Count>(job.bias, column);
    const Floats<Count> skip = load_or_zeros<Count>(job.skip, row + column);
    each<Count>([&](int i) { z[turn][i] += bias[i]; });
    drop.apply(z[turn], column);
    each<Count>([&](int i) { total += z[turn][i] += skip[i]; });
  });
  if (job.gain == nullptr) {
    return R::each_turn(
        [&](int turn, int column) { store<Kept>(job.standardised, row + column, z[turn]); });
  }

  OverBlock<Threads> all;
  const float mean = job.shift != nullptr ? all.template one<Sum>(total) / Width : 0;
  float squares = 0;
  R::each_turn([&](int turn, int) {
    each<Count>([&](int i) {
      z[turn][i] -= mean;
      squares += z[turn][i] * z[turn][i];
    });
  });
  const float scale = 1 / sqrtf(all.template one<Sum>(squares) / Width + job.epsilon);
  if (thread() == 0) job.inverse_deviation[token] = scale;
  R::each_turn([&](int turn, int column) {
    const Floats<Count> gain = load<kFloat, Count>(job.gain, column);
    Floats<Count> y = load_or_zeros<Count>(job.shift, column);
    each<Count>([&](int i) { y[i] += (z[turn][i] *= scale) * gain[i]; });
    store<Kept>(job.standardised, row + column, z[turn]);
    store<Output>(job.y, row + column, y);
  });
}

// The formula is in norm_cpu.cpp.
template <int Width, int Count, int Threads, int Input, int Kept, int Output>
void norm_backward(const job::NormBackward& job) {
  using R = Row<Width, Count, Threads>;
  typename R::Held sums[3] = {};  // for gain, shift and bias
  OverBlock<Threads> all;
  each_row_of_chunk(job, [&](int64_t token) {
    const int64_t row = token * Width;
    const RowDropout drop(job.mask, token);
    const float scale = job.inverse_deviation[token];
    typename R::Held z;
    typename R::Held dz;
    Floats<2> totals{};  // of dz, and of dz x z
    R::each_turn([&](int turn, int column) {
      const Floats<Count> dy = load<Output, Count>(job.dy, row + column);
      z[turn] = load<Kept, Count>(job.standardised, row + column);
      dz[turn] = load<kFloat, Count>(job.gain, column);
      each<Count>([&](int i) {
        totals[0] += dz[turn][i] *= dy[i];
        totals[1] += dz[turn][i] * z[turn][i];
        sums[0][turn][i] += dy[i] * z[turn][i];
        sums[1][turn][i] += dy[i];
      });
    });
    totals = all.template combine<Sum>(totals);
    const float mean = job.centred ? totals[0] / Width : 0;
    const float along = totals[1] / Width;
    R::each_turn([&](int turn, int column) {
      Floats<Count> dx;
      each<Count>([&](int i) { dx[i] = (dz[turn][i] - mean - z[turn][i] * along) * scale; });
      if (job.dskip != nullptr) store<kFloat>(job.dskip, row + column, dx);
      drop.apply(dx, column);
      store<Input>(job.dx, row + column, dx);
      each<Count>([&](int i) { sums[2][turn][i] += dx[i]; });
    });
  });
  if (job.chunks.sums == nullptr) return;
  each<3>([&](int part) {
    R::each_turn([&](int turn, int column) {
      store<kFloat>(job.chunks.sums, (block_x() * 3 + part) * Width + column, sums[part][turn]);
    });
  });
}

}  // namespace quadriga::gpu
