#pragma once

#include <string>

namespace quadriga {

class OptionSet;

struct OptimiserOptions {
  std::string optim = "adamw_torch";
  bool adafactor = false;
  double weight_decay = 0;
  bool decay_all_weights = false;
  double adam_beta1 = 0.9;
  double adam_beta2 = 0.999;
  double adam_epsilon = 1e-8;
  double sgd_momentum = 0;
  double max_grad_norm = 1;

  void declare(OptionSet& options);

  bool is_adafactor() const { return adafactor || optim == "adafactor"; }
  bool is_sgd() const { return !adafactor && optim == "sgd"; }
  // One name for all the ways to ask for a rule. This, and not the flags, is in a run's identity.
  std::string rule() const;
  // Logs the settings that were changed and that the rule does not read.
  void report_unused() const;
};

}  // namespace quadriga
