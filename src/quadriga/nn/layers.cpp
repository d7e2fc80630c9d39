#include "quadriga/nn/layers.h"

#include "quadriga/base/random.h"
#include "quadriga/kernels/linear.h"

namespace quadriga {
namespace {

using Decay = Parameter::Decay;

Parameter& declare_weight(Block& owner, const std::vector<Linear::Module>& modules, int64_t in,
                          bool transposed) {
  std::vector<Parameter::Part> parts;
  parts.reserve(modules.size());
  for (const auto& [name, out] : modules)
    parts.push_back({name + ".weight", {out, in}, transposed});
  return owner.declare(std::move(parts), Decay::kYes);
}

Parameter* declare_bias(Block& owner, const std::vector<Linear::Module>& modules) {
  std::vector<Parameter::Part> parts;
  parts.reserve(modules.size());
  for (const auto& [name, out] : modules) parts.push_back({name + ".bias", {out}});
  return &owner.declare(std::move(parts), Decay::kNo);
}

}  // namespace

DropoutSite::DropoutSite(const std::string& name, double probability)
    : site_(random::key(name)), probability_(probability) {}

Dropout DropoutSite::in(const Value& state) const {
  if (!state.contains("keys")) return {};
  return {state.at("keys").tensor("tokens"), site_, probability_};
}

bool DropoutSite::drops_step(const Value& state) const {
  if (!state.contains("keys")) return false;
  const auto step_key = static_cast<uint32_t>(state.at("keys").at("step").as<int64_t>());
  return random::uniform(site_, step_key) < probability_;
}

Linear::Linear(Block& owner, std::vector<Module> modules, int64_t in, Style style)
    : owner_(owner),
      modules_(std::move(modules)),
      weight_(declare_weight(owner, modules_, in, style.transposed)),
      bias_(style.biased ? declare_bias(owner, modules_) : nullptr) {
  owner.linears().push_back(this);
}

at::Tensor Linear::operator()(const at::Tensor& x, const Value& state) const {
  return add_adapters(linear(x, weight_, bias_), x, state);
}

at::Tensor Linear::without_bias(const at::Tensor& x, const Value& state) const {
  return add_adapters(linear(x, weight_), x, state);
}

void Linear::adapt(const std::string& module, const LowRank& low_rank) {
  int64_t column = 0;
  for (const auto& [name, out] : modules_) {
    if (name == module) {
      const int64_t in = weight_.shape()[1];
      adapters_.push_back({column,
                           &declare_weight(owner_, {{name + ".lora_A", low_rank.rank}}, in, false),
                           &declare_weight(owner_, {{name + ".lora_B", out}}, low_rank.rank, false),
                           low_rank.scale,
                           {name + ".lora_dropout", low_rank.dropout}});
    }
    column += out;
  }
}

at::Tensor Linear::add_adapters(at::Tensor y, const at::Tensor& x, const Value& state) const {
  for (const Adapter& adapter : adapters_) {
    const at::Tensor low = linear(dropout(x, adapter.dropout.in(state)), *adapter.down);
    y = add_low_rank(y, adapter.first_column, low.mul(adapter.scale), *adapter.up);
  }
  return y;
}

Norm::Norm(Block& owner, const std::string& name, int64_t width, const NormSpec& spec)
    : norm_{owner.declare({{name + ".weight", {width}}}, Decay::kNo), nullptr, spec.epsilon} {
  if (!spec.rms) norm_.shift = declare_bias(owner, {{name, width}});
}

}  // namespace quadriga
