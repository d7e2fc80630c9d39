#include "quadriga/nn/initial.h"

#include <ATen/ops/tensor.h>

#include <cmath>
#include <numbers>

#include "quadriga/base/random.h"

namespace quadriga {
namespace {

template <class Draw>
void fill(const Parameter& parameter, int64_t seed, const Draw& draw) {
  for (const auto& [name, tensor] : parameter.split(parameter.value())) {
    const uint32_t key = random::key(seed, "initial", name);
    std::vector<float> values(tensor.numel());
    for (uint32_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(draw(key, i));
    tensor.copy_(at::tensor(values).view_as(tensor));
  }
}

}  // namespace

void fill_normal(const Parameter& parameter, int64_t seed, double deviation) {
  fill(parameter, seed, [&](uint32_t key, uint32_t i) {  // Box-Muller
    const double radius = std::sqrt(-2 * std::log(random::uniform(key, 2 * i)));
    return deviation * radius * std::cos(2 * std::numbers::pi * random::uniform(key, 2 * i + 1));
  });
}

void fill_uniform(const Parameter& parameter, int64_t seed, double bound) {
  fill(parameter, seed,
       [&](uint32_t key, uint32_t i) { return bound * (2 * random::uniform(key, i) - 1); });
}

void fill_zeros(const Parameter& parameter) { parameter.value().detach().zero_(); }

}  // namespace quadriga
