#pragma once

#include "quadriga/kernels/common/jobs.h"

// The maths of one element, for a vector on the CPU and a float on a GPU. `M` has the type, as
// Value, and its functions: exp, abs, sqrt, fma, and if_less(a, b, then, otherwise).
namespace quadriga::job {

// Each activation is x times a gate between 0 and 1.
template <class M>
struct Gate {
  using Value = M::Value;
  static constexpr float kInvSqrt2 = 0.707106781F;
  static constexpr float kInvSqrt2Pi = 0.398942280F;

  Value value;
  Value slope;

  // The normal distribution function, from formula 7.1.26 of Abramowitz and Stegun (error under
  // 1.5e-7). Its one exponential gives the density too.
  static Gate normal(const Value& x) {
    const Value bell = M::exp(x * x * Value(-0.5F));
    const Value t = Value(1.F) / M::fma(M::abs(x), Value(0.3275911F * kInvSqrt2), Value(1.F));
    Value series = M::fma(Value(1.061405429F), t, Value(-1.453152027F));
    series = M::fma(series, t, Value(1.421413741F));
    series = M::fma(series, t, Value(-0.284496736F));
    series = M::fma(series, t, Value(0.254829592F));
    const Value tail = series * t * bell * Value(0.5F);
    return {M::if_less(x, Value(0.F), tail, Value(1.F) - tail), bell * Value(kInvSqrt2Pi)};
  }

  // sigmoid(u), where u has the slope `du`.
  static Gate logistic(const Value& u, const Value& du) {
    const Value open = Value(1.F) / (Value(1.F) + M::exp(Value(0.F) - u));
    return {open, open * (Value(1.F) - open) * du};
  }

  template <Activation Kind>
  static Gate of(const Value& x) {
    if constexpr (Kind == Activation::kGelu) {
      return normal(x);
    } else if constexpr (Kind == Activation::kGeluTanh) {
      // (1 + tanh(u)) / 2 is sigmoid(2u).
      const Value scale(4 * kInvSqrt2Pi);
      const Value bend = x * x * Value(0.044715F);
      return logistic(scale * M::fma(x, bend, x), scale * M::fma(bend, Value(3.F), Value(1.F)));
    } else if constexpr (Kind == Activation::kSilu) {
      return logistic(x, Value(1.F));
    } else {
      return {M::if_less(Value(0.F), x, Value(1.F), Value(0.F)), Value(0.F)};
    }
  }
};

template <class M>
struct AdamWElement {
  using Value = M::Value;

  Value weight, mean, square;

  AdamWElement after(const AdamWFactors& step, const Value& gradient) const {
    const Value g = gradient * Value(step.gradient_scale);
    Value m = M::fma(mean, Value(step.beta1), g * Value(step.mean_rate));
    // The mean of a word that is not seen again decays for ever, and would end among the subnormal
    // numbers, which many processors handle a hundred times more slowly.
    m = M::if_less(M::abs(m), Value(1e-30F), Value(0.F), m);
    const Value v = M::fma(square, Value(step.beta2), g * g * Value(step.square_rate));
    const Value spread = M::fma(M::sqrt(v), Value(step.correction), Value(step.epsilon));
    return {weight * Value(step.shrink) - Value(step.step_size) * m / spread, m, v};
  }
};

}  // namespace quadriga::job
