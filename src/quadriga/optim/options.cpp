#include "quadriga/optim/options.h"

#include "quadriga/base/log.h"
#include "quadriga/base/options.h"

namespace quadriga {

void OptimiserOptions::declare(OptionSet& options) {
  options.add("optim", &optim, "The optimiser. The three adamw names are one and the same.")
      .choices({"adamw_torch", "adamw_torch_fused", "adamw_hf", "adafactor", "sgd"});
  options.add("adafactor", &adafactor, "Adafactor, whatever --optim says.");
  options.add("weight_decay", &weight_decay, "Decoupled decay, on all but biases and norms.")
      .at_least(0)
      .affects_result();
  options
      .add("decay_all_weights", &decay_all_weights,
           "Biases and norms too, as DeepSpeed's optimiser does.")
      .affects_result();
  options.add("adam_beta1", &adam_beta1, "Decay of the gradient's running mean.")
      .at_least(0)
      .below(1)
      .affects_result();
  options.add("adam_beta2", &adam_beta2, "Decay of the gradient's running square.")
      .at_least(0)
      .below(1)
      .affects_result();
  options.add("adam_epsilon", &adam_epsilon, "Added to the update's denominator.")
      .at_least(1e-30)
      .affects_result();
  options.add("sgd_momentum", &sgd_momentum, "SGD's momentum.")
      .at_least(0)
      .below(1)
      .affects_result();
  options.add("max_grad_norm", &max_grad_norm, "Clip to this global L2 norm; 0 turns it off.")
      .at_least(0)
      .affects_result();
}

std::string OptimiserOptions::rule() const {
  if (is_sgd()) return sgd_momentum > 0 ? "sgd with momentum" : "sgd";
  return is_adafactor() ? "adafactor" : "adamw_torch";
}

void OptimiserOptions::report_unused() const {
  if (!is_sgd() && sgd_momentum > 0) log::info("--sgd_momentum has no effect without --optim sgd");
  if (!is_adafactor() && !is_sgd()) return;
  const std::string effect = std::string(" has no effect on ") + (is_sgd() ? "SGD" : "Adafactor");
  const OptimiserOptions usual;
  if (adam_beta1 != usual.adam_beta1) log::info("--adam_beta1" + effect);
  if (adam_beta2 != usual.adam_beta2) log::info("--adam_beta2" + effect);
  if (adam_epsilon != usual.adam_epsilon) log::info("--adam_epsilon" + effect);
}

}  // namespace quadriga
