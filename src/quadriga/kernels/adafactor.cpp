#include "quadriga/kernels/adafactor.h"

#include <cmath>

#include "quadriga/device/lazy.h"

namespace quadriga {
namespace {

// Each of `sums` is of `count` squares, without the gradient's scale.
void note_squares(const at::Tensor& means, const at::Tensor& sums, int64_t count,
                  const AdafactorStep& step) {
  const double share = 1 - step.beta2;
  const double scale = step.gradient_scale * step.gradient_scale / static_cast<double>(count);
  const auto varying = [&](double number) { return lazy::varying(number, means); };
  means.mul_(varying(step.beta2))
      .add_(sums.mul(varying(share * scale)))
      .add_(varying(share * step.epsilon));
}

// What an update of `elements` values is multiplied by, given the norms of its parts: a scalar on
// their device.
at::Tensor step_size(const at::Tensor& norms, int64_t elements, const AdafactorStep& step) {
  const double largest_norm = step.largest_rms * std::sqrt(static_cast<double>(elements));
  return norms.norm()
      .clamp_min_(largest_norm)
      .reciprocal_()
      .mul_(lazy::varying(-step.rate * largest_norm, norms));
}

// Notes the sums of a gradient's squares, and gives the update's factors for the columns.
at::Tensor column_factors(const AdafactorSquares& squares, const at::Tensor& row_sums,
                          const at::Tensor& column_sums, const AdafactorStep& step) {
  note_squares(squares.rows, row_sums, column_sums.size(-1), step);
  note_squares(squares.columns, column_sums, row_sums.size(-1), step);
  return squares.columns.rsqrt().mul_(step.gradient_scale);
}

// The rest of the update's factor, step size included. `row_norms` are those of the gradient times
// the columns' factors.
at::Tensor row_factors(const AdafactorSquares& squares, const at::Tensor& row_norms,
                       int64_t elements, const AdafactorStep& step) {
  const at::Tensor factors = squares.rows.div(squares.rows.mean(-1, /*keepdim=*/true)).rsqrt_();
  return factors.mul_(step_size(row_norms.mul_(factors), elements, step));
}

void update_matrix_on_cpu(const at::Tensor& weight, const at::Tensor& gradient,
                          const AdafactorSquares& squares, const AdafactorStep& step) {
  const int64_t rows = weight.size(0);
  const int64_t columns = weight.size(1);
  const at::Tensor by_row = gradient.new_empty({rows});
  const at::Tensor by_column = gradient.new_zeros({cpu::chunks_of(rows), columns});
  cpu::run(cpu::SquareSums{rows, columns, data(gradient), data(by_row), data(by_column)});
  const at::Tensor across = column_factors(squares, by_row, by_column.sum(0), step);
  cpu::run(cpu::ScaledRowNorms{rows, columns, data(gradient), data(across), data(by_row)});
  const at::Tensor down = row_factors(squares, by_row, weight.numel(), step);
  cpu::run(cpu::FactoredMove{rows, columns, static_cast<float>(step.shrink()), data(gradient),
                             data(across), data(down), data(weight)});
}

}  // namespace

void plain::adafactor_update(const at::Tensor& weight, const at::Tensor& gradient,
                             const AdafactorSquares& squares, const AdafactorStep& step) {
  at::Tensor factors;
  if (squares.each.defined()) {
    note_squares(squares.each, gradient.square(), 1, step);
    gradient.mul_(squares.each.rsqrt().mul_(step.gradient_scale));
    factors = step_size(gradient, weight.numel(), step);
  } else {
    const auto norms = [&](int64_t dimension) { return gradient.norm(2, dimension); };
    gradient.mul_(
        column_factors(squares, norms(-1).square_(), norms(-2).square_(), step).unsqueeze(-2));
    factors = row_factors(squares, norms(-1), weight.numel(), step).unsqueeze(-1);
  }
  if (step.weight_decay != 0) weight.mul_(lazy::varying(step.shrink(), weight));
  weight.addcmul_(gradient, factors);
}

void adafactor_update(const at::Tensor& weight, const at::Tensor& gradient,
                      const AdafactorSquares& squares, const AdafactorStep& step) {
  if (weight.dim() == 2) {
    if (cpu::has_kernels_for(weight) && gradient.is_contiguous()) {
      return update_matrix_on_cpu(weight, gradient, squares, step);
    }
    // The rule is the same on the transpose, since the rows' means and the columns' have one mean.
    if (cpu::has_kernels_for(weight.t()) && gradient.t().is_contiguous()) {
      return update_matrix_on_cpu(weight.t(), gradient.t(), {squares.columns, squares.rows}, step);
    }
  }
  plain::adafactor_update(weight, gradient, squares, step);
}

}  // namespace quadriga
