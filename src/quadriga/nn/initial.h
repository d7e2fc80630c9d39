#pragma once

#include <ATen/core/Tensor.h>

#include <string>

namespace quadriga {

// How a new tensor starts. Its values are a function of the seed and its name.
struct Initial {
  enum class Kind : uint8_t { kNormal, kUniform, kWaves };
  Kind kind = Kind::kNormal;
  double scale = 0;  // the deviation, or the bound on either side

  static Initial normal(double deviation) { return {Kind::kNormal, deviation}; }
  static Initial uniform(double bound) { return {Kind::kUniform, bound}; }
  // For a table whose neighbouring rows are to be alike: each column is a sine wave down the rows,
  // with a random phase and a random length, from 60 rows to 6,000.
  static Initial waves(double amplitude) { return {Kind::kWaves, amplitude}; }
  static Initial zeros() { return {}; }

  void fill(const at::Tensor& tensor, const std::string& name, int64_t seed) const;
};

}  // namespace quadriga
