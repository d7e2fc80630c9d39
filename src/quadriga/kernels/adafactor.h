#pragma once

#include "quadriga/kernels/cpu.h"

// For a matrix, Adafactor's update is the gradient times a factor for its row and one for its
// column. It is never built: three passes read the gradient, for the sums of its squares, for the
// size of the update, and to move the weight.
namespace quadriga {

struct AdafactorStep {
  double gradient_scale;  // from clipping and loss scaling
  double rate, weight_decay;
  double beta2;
  double epsilon;      // added to each square
  double largest_rms;  // an update with a larger root mean square is scaled down to this

  double shrink() const { return 1 - rate * weight_decay; }
};

// The running means of a gradient's squares. Either the first two are defined, or the last.
struct AdafactorSquares {
  at::Tensor rows;     // [..., rows] for a weight of [..., rows, columns]
  at::Tensor columns;  // [..., columns]
  at::Tensor each;     // in the weight's shape
};

// `weight` and `gradient` may have any strides. The gradient is of no use afterwards.
void adafactor_update(const at::Tensor& weight, const at::Tensor& gradient,
                      const AdafactorSquares& squares, const AdafactorStep& step);

namespace plain {
void adafactor_update(const at::Tensor& weight, const at::Tensor& gradient,
                      const AdafactorSquares& squares, const AdafactorStep& step);
}  // namespace plain

namespace cpu {

struct SquareSums {
  int64_t rows, columns;
  const float* values;
  float* row_sums;     // [rows]
  float* column_sums;  // [chunks_of(rows), columns], added to

  template <Isa>
  void run() const;
};

// The L2 norm of each row of values x column_factors.
struct ScaledRowNorms {
  int64_t rows, columns;
  const float *values, *column_factors;
  float* norms;

  template <Isa>
  void run() const;
};

// weight = weight x shrink + gradient x column_factors x row_factors
struct FactoredMove {
  int64_t rows, columns;
  float shrink;
  const float *gradient, *column_factors, *row_factors;
  float* weight;

  template <Isa>
  void run() const;
};

}  // namespace cpu
}  // namespace quadriga
