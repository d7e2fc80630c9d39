#include "quadriga/nn/initial.h"

#include <ATen/ops/tensor.h>

#include <cmath>
#include <cstdlib>
#include <numbers>

#include "quadriga/base/random.h"

namespace quadriga {

void Initial::fill(const at::Tensor& tensor, const std::string& name, int64_t seed) const {
  const uint32_t key = random::key(seed, "initial", name);
  const auto draw = [&](uint32_t i) {
    if (kind == Kind::kUniform) return scale * (2 * random::uniform(key, i) - 1);
    if (kind == Kind::kWaves) {
      const auto [row, column] = std::div(int64_t{i}, tensor.size(-1));
      const double length = 60 * std::pow(100, random::uniform(key, 2 * column));
      const double turns = static_cast<double>(row) / length + random::uniform(key, 2 * column + 1);
      return scale * std::sin(2 * std::numbers::pi * turns);
    }
    const double radius = std::sqrt(-2 * std::log(random::uniform(key, 2 * i)));  // Box-Muller
    return scale * radius * std::cos(2 * std::numbers::pi * random::uniform(key, 2 * i + 1));
  };
  std::vector<float> values(tensor.numel());
  for (uint32_t i = 0; scale != 0 && i < values.size(); ++i)
    values[i] = static_cast<float>(draw(i));
  tensor.copy_(at::tensor(values).view_as(tensor));
}

}  // namespace quadriga
