#include "quadriga/nn/sublayers.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/zeros_like.h>

#include "quadriga/kernels/cached_attention.h"
#include "quadriga/kernels/rotary.h"

namespace quadriga {
namespace {

using Modules = std::vector<Linear::Module>;

Modules attention_inputs(const std::string& name, const AttentionNames& names,
                         const AttentionForm& form) {
  const std::vector<std::string>& parts = names.query_key_value;
  if (parts.size() == 1) return {{name + parts[0], form.width() + 2 * form.key_width()}};
  return {{name + parts[0], form.width()},
          {name + parts[1], form.key_width()},
          {name + parts[2], form.key_width()}};
}

Modules cross_inputs(const std::string& name, const StackSpec& spec, int first, int end) {
  const Modules all = attention_inputs(name, spec.names.cross, spec.attention);
  return {all.begin() + first, all.begin() + end};
}

Modules expansions(const std::string& name, const StackSpec& spec) {
  Modules modules;
  for (const std::string& part : spec.names.expand)
    modules.push_back({name + part, spec.inner_width});
  return modules;
}

AttentionForm form_of_layer(const StackSpec& spec, int64_t layer) {
  AttentionForm form = spec.attention;
  if (!spec.windows.empty()) form.window = spec.windows[layer];
  if (spec.scale_by_layer) form.scale /= static_cast<double>(layer + 1);
  return form;
}

}  // namespace

Branch::Branch(Block& owner, const StackSpec& spec, Linear::Module output, int64_t in, bool biased,
               const std::string& norm, DropoutSite dropout)
    : norm_first_(spec.norm_first),
      output_(owner, {std::move(output)}, in, {biased, spec.transposed}),
      norm_(owner, norm, spec.width, spec.norm),
      dropout_(dropout) {}

at::Tensor Branch::close(const at::Tensor& x, const at::Tensor& work, const Value& state) const {
  const at::Tensor y = output_.without_bias(work, state);
  const Residual residual{output_.bias(), dropout_.in(state), x};
  return norm_first_ ? residual_sum(y, residual) : norm_(y, residual);
}

SelfAttention::SelfAttention(Block& owner, const StackSpec& spec, const std::string& name,
                             int64_t layer)
    : name_(name + "self"),
      form_(form_of_layer(spec, layer)),
      input_(owner, attention_inputs(name, spec.names.self, form_), spec.width,
             {spec.biases.query_key_value, spec.transposed}),
      branch_(owner, spec, {name + spec.names.self.output, spec.width}, form_.width(),
              spec.biases.attention_output, name + spec.names.self.norm,
              {name + "attention_output", spec.dropout.attention_output}),
      dropout_(name + "attention_weights", spec.dropout.attention_weights) {
  if (!spec.names.self.query_bias.empty()) {
    const auto bias = [&](const std::string& part) {
      return &owner.declare({{name + part, {1, 1, form_.width()}}}, Parameter::Decay::kNo);
    };
    query_bias_ = bias(spec.names.self.query_bias);
    value_bias_ = bias(spec.names.self.value_bias);
  }
  if (spec.names.self.query_norm.empty()) return;
  query_norm_.emplace(owner, name + spec.names.self.query_norm, form_.head_size, spec.norm);
  key_norm_.emplace(owner, name + spec.names.self.key_norm, form_.head_size, spec.norm);
}

at::Tensor SelfAttention::attend(const at::Tensor& x, Value& state) const {
  const at::Tensor projected = project(branch_.open(x), state);
  const at::Tensor bias =
      state.contains("distance_bias") ? state.tensor("distance_bias") : at::Tensor();
  if (form_.causal && state.contains("cache")) {
    const at::Tensor& cache = extend_cache(projected, state["cache"]);
    if (state.contains("history")) {
      return cached_attention(projected, cache, History::from(state.at("history")), form_, bias);
    }
  }
  AttentionInput input{projected, Packing::from(state.at("sequences")), bias};
  if (state.contains("pair_bias")) input.pair_bias = state.tensor("pair_bias");
  return attention(input, form_, dropout_.in(state));
}

at::Tensor SelfAttention::project(const at::Tensor& x, const Value& state) const {
  at::Tensor all = input_(x, state);
  if (query_bias_ != nullptr) {
    const at::Tensor& query = query_bias_->value();
    const at::Tensor bias = at::cat({query, at::zeros_like(query), value_bias_->value()}, 2);
    all = all.add(bias.flatten().type_as(all));
  }
  if (query_norm_ && key_norm_) {
    const std::vector<at::Tensor> parts =
        all.split_with_sizes({form_.width(), form_.key_width(), form_.key_width()}, 1);
    const auto by_head = [&](const Norm& norm, const at::Tensor& part) {
      return norm(part.contiguous().view({-1, form_.head_size})).view_as(part).type_as(part);
    };
    all = at::cat({by_head(*query_norm_, parts[0]), by_head(*key_norm_, parts[1]), parts[2]}, 1);
  }
  if (!state.contains("waves")) return all;
  return rotate(all, state.tensor("waves"), form_.heads + form_.key_heads);
}

const at::Tensor& SelfAttention::extend_cache(const at::Tensor& projected, Value& cache) const {
  const int64_t used = cache.at("used").as<int64_t>();
  cache[name_] = with_entries(used > 0 ? cache.tensor(name_) : at::Tensor(), used,
                              projected.slice(1, form_.width()));
  return cache.tensor(name_);
}

CrossAttention::CrossAttention(Block& owner, const StackSpec& spec, const std::string& name)
    : name_(name + "cross"),
      form_(spec.attention),
      query_(owner, cross_inputs(name, spec, 0, 1), spec.width, {spec.biases.query_key_value}),
      keys_and_values_(owner, cross_inputs(name, spec, 1, 3), spec.width,
                       {spec.biases.query_key_value}),
      branch_(owner, spec, {name + spec.names.cross.output, spec.width}, form_.width(),
              spec.biases.attention_output, name + spec.names.cross.norm,
              {name + "cross_output", spec.dropout.attention_output}),
      dropout_(name + "cross_weights", spec.dropout.attention_weights) {
  form_.causal = false;
}

at::Tensor CrossAttention::attend(const at::Tensor& x, Value& state) const {
  const at::Tensor queries = query_(branch_.open(x), state);
  const Value& source = state.at("source");
  if (source.contains("history")) {
    return cached_attention(queries, state.at("cache").tensor(name_),
                            History::from(source.at("history")), form_);
  }
  const at::Tensor both = keys_and_values_(source.tensor("hidden"), source);
  if (state.contains("cache")) state["cache"][name_] = both;
  return attention({.queries = queries,
                    .packing = Packing::from(state.at("sequences")),
                    .source = both,
                    .source_packing = Packing::from(source.at("sequences"))},
                   form_, dropout_.in(state));
}

FeedForward::FeedForward(Block& owner, const StackSpec& spec, const std::string& name)
    : activation_(spec.activation),
      expand_(owner, expansions(name, spec), spec.width,
              {spec.biases.feed_forward, spec.transposed}),
      branch_(owner, spec, {name + spec.names.contract, spec.width}, spec.inner_width,
              spec.biases.feed_forward, name + spec.names.feed_forward_norm,
              {name + "output", spec.dropout.feed_forward}),
      dropout_(name + "activation", spec.dropout.activation) {}

at::Tensor FeedForward::operator()(const at::Tensor& x, const Value& state) const {
  const at::Tensor inner =
      activate(expand_.without_bias(branch_.open(x), state),
               {activation_, expand_.modules().size() == 2, expand_.bias(), dropout_.in(state)});
  return branch_.close(x, inner, state);
}

}  // namespace quadriga
