#include "quadriga/nn/layers.h"

#include "quadriga/base/random.h"
#include "quadriga/kernels/linear.h"

namespace quadriga {
namespace {

using Decay = Parameter::Decay;

std::vector<Parameter::Part> parts(const std::vector<std::string>& names, const char* suffix,
                                   const std::vector<int64_t>& shape) {
  std::vector<Parameter::Part> result;
  result.reserve(names.size());
  for (const std::string& name : names) result.push_back({name + suffix, shape});
  return result;
}

}  // namespace

Linear::Linear(Block& owner, const std::vector<std::string>& names, int64_t in, int64_t out)
    : weight(owner.declare(parts(names, ".weight", {out, in}), Decay::kYes)),
      bias(owner.declare(parts(names, ".bias", {out}), Decay::kNo)) {}

at::Tensor Linear::operator()(const at::Tensor& x) const { return linear(x, weight, &bias); }

at::Tensor Linear::without_bias(const at::Tensor& x) const { return linear(x, weight); }

LayerNorm::LayerNorm(Block& owner, const std::string& name, int64_t width, double norm_epsilon)
    : gain(owner.declare(parts({name}, ".weight", {width}), Decay::kNo)),
      shift(owner.declare(parts({name}, ".bias", {width}), Decay::kNo)),
      epsilon(norm_epsilon) {}

at::Tensor LayerNorm::operator()(const at::Tensor& x, const Residual& residual) const {
  return residual_norm(x, residual, gain, shift, epsilon);
}

DropoutSite::DropoutSite(const std::string& name, double probability)
    : site_(random::key(name)), probability_(probability) {}

Dropout DropoutSite::in(const Value& state) const {
  if (!state.contains("keys")) return {};
  const Value& keys = state.at("keys");
  return {keys.tensor("tokens"), site_, probability_,
          static_cast<uint32_t>(keys.at("piece").as<int64_t>())};
}

}  // namespace quadriga
