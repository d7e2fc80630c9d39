#pragma once

#include <map>
#include <vector>

#include "quadriga/kernels/parameter.h"
#include "quadriga/optim/options.h"

namespace quadriga {

// Clips by the global norm, then applies a subclass's rule. A parameter without a gradient is
// passed over, decay and step count included.
class Optimiser {
 public:
  Optimiser(const Optimiser&) = delete;
  Optimiser& operator=(const Optimiser&) = delete;
  virtual ~Optimiser() = default;

  struct Step {
    double rate = 0;
    double gradient_norm = 0;  // without the factor below
    double loss_scale = 1;     // which the buffers carry
  };
  // The gradients are of no use afterwards. Nothing is read back from a device, unless the state
  // is offloaded.
  void update(const std::vector<Parameter*>& parameters, const Step& step);
  // The same where the step's norm is still on the device, and the host does not wait for it.
  // Unless it `applies`, a scalar too, nothing changes there, and the host must take_back_counts().
  void update_unread(const std::vector<Parameter*>& parameters, double rate,
                     const at::Tensor& gradient_norm, const at::Tensor& applies);
  void take_back_counts();
  virtual bool can_update_unread() const { return true; }

  // Whether an update works on whole values and gradients. If not, it works on shares.
  virtual bool needs_whole_tensors() const = 0;

  // That of the last update, if the rule has a schedule of its own.
  virtual std::optional<double> own_rate() const { return std::nullopt; }

  // Views of the state: "step/<name>" and the rule's own "<statistic>/<name>", for each weight's
  // Hugging Face name. Writing to them restores it.
  Portions state() const;

 protected:
  // A parameter that has a gradient in this update.
  struct Due {
    size_t index;    // in trained()
    int64_t number;  // of its own steps, from 1
    double weight_decay;
  };

  Optimiser(const std::vector<Parameter*>& parameters, OptimiserOptions options);

  const OptimiserOptions& options() const { return options_; }
  const std::vector<Parameter*>& trained() const { return trained_; }

 private:
  // The gradient to use is a buffer times `gradient_scale`.
  virtual void apply(const std::vector<Due>& due, double rate, double gradient_scale) = 0;
  virtual Portions statistics() const = 0;
  // The tensors that those are views of.
  virtual std::vector<at::Tensor> own_tensors() const = 0;

  std::vector<Due> count_due(const std::vector<Parameter*>& parameters);

  OptimiserOptions options_;
  std::vector<Parameter*> trained_;
  std::map<const Parameter*, size_t> indices_;
  std::vector<at::Tensor> steps_;  // for each an int64 scalar, on the host
};

}  // namespace quadriga
