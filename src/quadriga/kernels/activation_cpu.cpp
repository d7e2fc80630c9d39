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
void run_as(const BiasActivation& job) {
  parallel_rows(job.tokens, [&](int64_t chunk, int64_t token) {
    const float* x = job.x + token * job.width;
    const float* bias = job.bias;
    float* result = job.result + token * job.width;
    if (job.dy == nullptr) {
      each_vector(job.width, [=](Lanes lanes) {
        const Vec input = lanes.load(x) + lanes.load(bias);
        lanes.store(result, input * gate<Kind>(input).value);
      });
      return;
    }
    const float* dy = job.dy + token * job.width;
    float* bias_sum = job.bias_sums + chunk * job.width;
    each_vector(job.width, [=](Lanes lanes) {
      const Vec input = lanes.load(x) + lanes.load(bias);
      const Gate open = gate<Kind>(input);
      const Vec dx = lanes.load(dy) * fmadd(input, open.slope, open.value);
      lanes.store(result, dx);
      lanes.add_to(bias_sum, dx);
    });
  });
}

}  // namespace

template <Isa>
void BiasActivation::run() const {
  switch (activation) {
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
template void BiasActivation::run<kIsa>() const;

}  // namespace quadriga::cpu
