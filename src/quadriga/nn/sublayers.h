#pragma once

#include "quadriga/nn/architecture.h"

// The parts of a layer. Each takes and returns the residual stream, [tokens, width], and has its
// own norm, dropout and skip connection. `name` is the layer's, with a dot at its end.
namespace quadriga {

// What every sublayer does round its own work.
class Branch {
 public:
  Branch(Block& owner, const StackSpec& spec, Linear::Module output, int64_t in, bool biased,
         const std::string& norm, DropoutSite dropout);

  at::Tensor open(const at::Tensor& x) const { return norm_first_ ? norm_.for_products(x) : x; }
  // Projects `work`, and joins it to x.
  at::Tensor close(const at::Tensor& x, const at::Tensor& work, const Value& state) const;

 private:
  bool norm_first_;
  Linear output_;
  Norm norm_;
  DropoutSite dropout_;
};

// In generation the state has a "cache", to which each attention adds its keys and values after
// the entries that are "used". From the second step on it has a "history" too, as has its "source".
class SelfAttention {
 public:
  SelfAttention(Block& owner, const StackSpec& spec, const std::string& name, int64_t layer);

  at::Tensor attend(const at::Tensor& x, Value& state) const;
  const Branch& branch() const { return branch_; }

 private:
  at::Tensor project(const at::Tensor& x, const Value& state) const;
  const at::Tensor& extend_cache(const at::Tensor& projected, Value& cache) const;

  std::string name_;
  AttentionForm form_;
  Linear input_;
  Branch branch_;
  Parameter* query_bias_ = nullptr;
  Parameter* value_bias_ = nullptr;
  std::optional<Norm> query_norm_, key_norm_;
  DropoutSite dropout_;
};

// On the state's "source": the encoder's "hidden", "sequences" and "keys".
class CrossAttention {
 public:
  CrossAttention(Block& owner, const StackSpec& spec, const std::string& name);

  at::Tensor attend(const at::Tensor& x, Value& state) const;
  const Branch& branch() const { return branch_; }

 private:
  std::string name_;
  AttentionForm form_;
  Linear query_, keys_and_values_;
  Branch branch_;
  DropoutSite dropout_;
};

class FeedForward {
 public:
  FeedForward(Block& owner, const StackSpec& spec, const std::string& name);

  at::Tensor operator()(const at::Tensor& x, const Value& state) const;

 private:
  Activation activation_;
  Linear expand_;
  Branch branch_;
  DropoutSite dropout_;
};

}  // namespace quadriga
