#pragma once

#include <string>
#include <vector>

#include "quadriga/kernels/norm.h"
#include "quadriga/nn/block.h"

// The named weights that blocks are made of. Each declares its parameters in its owner, and says
// which of them decay: as in the Trainer, neither biases nor norms do.
namespace quadriga {

// A place in a model where dropout applies. It is active when the state holds "keys".
class DropoutSite {
 public:
  // `name` is unique in the model.
  DropoutSite(const std::string& name, double probability);

  Dropout in(const Value& state) const;
  // For what is dropped whole, for all examples of a step.
  bool drops_step(const Value& state) const;

 private:
  uint32_t site_;
  double probability_;
};

// LoRA: a module's output gains scale x dropout(x) A^T B^T, where A has `rank` rows.
struct LowRank {
  int64_t rank = 0;
  double scale = 1;
  double dropout = 0;
};

class Linear {
 public:
  struct Module {
    std::string name;
    int64_t outputs;
  };
  struct Style {
    bool biased = true;
    bool transposed = false;  // in files
  };

  // Several modules make one product, with their outputs side by side.
  Linear(Block& owner, std::vector<Module> modules, int64_t in, Style style);
  Linear(Block& owner, const std::string& name, int64_t in, int64_t out)
      : Linear(owner, {{name, out}}, in, {true, false}) {}
  Linear(const Linear&) = delete;
  Linear& operator=(const Linear&) = delete;

  // `state` has the dropout keys of x's rows, which an adapter may need.
  at::Tensor operator()(const at::Tensor& x, const Value& state) const;
  // For when the next kernel adds the bias.
  at::Tensor without_bias(const at::Tensor& x, const Value& state) const;

  Parameter& weight() const { return weight_; }
  Parameter* bias() const { return bias_; }
  const std::vector<Module>& modules() const { return modules_; }

  // Declares "<module>.lora_A.weight" and "<module>.lora_B.weight".
  void adapt(const std::string& module, const LowRank& low_rank);

 private:
  struct Adapter {
    int64_t first_column;
    Parameter* down;
    Parameter* up;
    double scale;
    DropoutSite dropout;
  };

  at::Tensor add_adapters(at::Tensor y, const at::Tensor& x, const Value& state) const;

  Block& owner_;
  std::vector<Module> modules_;
  Parameter& weight_;
  Parameter* bias_;
  std::vector<Adapter> adapters_;
};

struct NormSpec {
  bool rms = false;  // else a layer norm
  double epsilon = 0;
};

class Norm {
 public:
  Norm(Block& owner, const std::string& name, int64_t width, const NormSpec& spec);

  at::Tensor operator()(const at::Tensor& x, const Residual& residual = {}) const {
    return residual_norm(x, residual, norm_);
  }
  // For when only matrix products read the result.
  at::Tensor for_products(const at::Tensor& x) const {
    return residual_norm(x, {}, norm_, norm_.gain.operand_type());
  }

 private:
  Normalise norm_;
};

}  // namespace quadriga
