#include <numbers>

#include "quadriga/kernels/activation.h"
#include "quadriga/kernels/vector.h"

namespace quadriga::cpu {
namespace {

// Each activation is x times a gate between 0 and 1.
struct Gate {
  Vec value;
  Vec slope;
};

// The normal distribution function, from formula 7.1.26 of Abramowitz and Stegun (error under
// 1.5e-7). Its one exponential gives the density too.
Gate normal_gate(const Vec& x) {
  constexpr float kInvSqrt2 = 1 / std::numbers::sqrt2_v<float>;
  const Vec bell = (x * x * Vec(-0.5F)).exp_u20();
  const Vec t = Vec(1.F) / fmadd(x.abs(), Vec(0.3275911F * kInvSqrt2), Vec(1.F));
  Vec series = fmadd(Vec(1.061405429F), t, Vec(-1.453152027F));
  series = fmadd(series, t, Vec(1.421413741F));
  series = fmadd(series, t, Vec(-0.284496736F));
  series = fmadd(series, t, Vec(0.254829592F));
  const Vec tail = series * t * bell * Vec(0.5F);
  return {Vec::blendv(Vec(1.F) - tail, tail, x < Vec(0.F)),
          bell * Vec(std::numbers::inv_sqrtpi_v<float> * kInvSqrt2)};
}

// sigmoid(u), where u has the slope `du`.
Gate logistic_gate(const Vec& u, const Vec& du) {
  const Vec value = Vec(1.F) / (Vec(1.F) + u.neg().exp_u20());
  return {value, value * (Vec(1.F) - value) * du};
}

template <Activation Kind>
Gate gate(const Vec& x) {
  if constexpr (Kind == Activation::kGelu) {
    return normal_gate(x);
  } else if constexpr (Kind == Activation::kGeluTanh) {
    // (1 + tanh(u)) / 2 is sigmoid(2u).
    const Vec scale(2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>);
    const Vec bend = x * x * Vec(0.044715F);
    return logistic_gate(scale * fmadd(x, bend, x), scale * fmadd(bend, Vec(3.F), Vec(1.F)));
  } else if constexpr (Kind == Activation::kSilu) {
    return logistic_gate(x, Vec(1.F));
  } else {
    return {x.gt(Vec(0.F)), Vec(0.F)};
  }
}

template <Activation Kind>
void run_as(const ApplyActivation& job) {
  const int64_t width = job.width;
  const int64_t inputs = job.gated ? 2 * width : width;
  parallel_rows(job.tokens, [&](int64_t chunk, int64_t token) {
    const RowDropout drop(job.mask, token);
    const bool gated = job.gated;
    const auto read = [x = job.x + token * inputs, bias = job.bias](Lanes lanes, int64_t half) {
      return bias == nullptr ? lanes.load(x + half)
                             : lanes.load(x + half) + lanes.load(bias + half);
    };
    if (job.dy == nullptr) {
      float* const y = job.result + token * width;
      each_vector(width, [=](Lanes lanes) {
        const Vec input = read(lanes, 0);
        const Vec value = input * gate<Kind>(input).value;
        lanes.store(y, drop(lanes, gated ? value * read(lanes, width) : value));
      });
      return;
    }
    const float* dy = job.dy + token * width;
    float* const dx = job.result + token * inputs;
    each_vector(width, [=](Lanes lanes) {
      const Vec input = read(lanes, 0);
      const Gate open = gate<Kind>(input);
      const Vec gradient = drop(lanes, lanes.load(dy));
      const Vec dinput = gradient * fmadd(input, open.slope, open.value);
      lanes.store(dx, gated ? dinput * read(lanes, width) : dinput);
      if (gated) lanes.store(dx + width, gradient * input * open.value);
    });
    if (job.bias_sums == nullptr) return;
    float* const bias_sum = job.bias_sums + chunk * inputs;
    each_vector(inputs, [=](Lanes lanes) { lanes.add_to(bias_sum, lanes.load(dx)); });
  });
}

}  // namespace

template <Isa>
void ApplyActivation::run() const {
  switch (function) {
    case Activation::kGelu:
      return run_as<Activation::kGelu>(*this);
    case Activation::kGeluTanh:
      return run_as<Activation::kGeluTanh>(*this);
    case Activation::kRelu:
      return run_as<Activation::kRelu>(*this);
    case Activation::kSilu:
      return run_as<Activation::kSilu>(*this);
  }
}
template void ApplyActivation::run<kIsa>() const;

}  // namespace quadriga::cpu
