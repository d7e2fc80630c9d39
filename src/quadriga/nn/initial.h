#pragma once

#include <ATen/core/Tensor.h>

#include <string>

namespace quadriga {

// How a new tensor starts. Its values are a function of the seed and its name.
struct Initial {
  enum class Kind : uint8_t { kNormal, kUniform };
  Kind kind = Kind::kNormal;
  double scale = 0;  // the deviation, or the bound on either side

  static Initial normal(double deviation) { return {Kind::kNormal, deviation}; }
  static Initial uniform(double bound) { return {Kind::kUniform, bound}; }
  static Initial zeros() { return {}; }

  void fill(const at::Tensor& tensor, const std::string& name, int64_t seed) const;
};

}  // namespace quadriga
