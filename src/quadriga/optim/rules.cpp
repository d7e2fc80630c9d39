#include "quadriga/optim/rules.h"

#include "quadriga/optim/adafactor.h"
#include "quadriga/optim/adamw.h"
#include "quadriga/optim/sgd.h"

namespace quadriga {

std::unique_ptr<Optimiser> make_optimiser(const std::vector<Parameter*>& parameters,
                                          const OptimiserOptions& options,
                                          std::optional<c10::Device> host) {
  if (options.is_adafactor()) return std::make_unique<Adafactor>(parameters, options);
  if (options.is_sgd()) return std::make_unique<Sgd>(parameters, options, host);
  return std::make_unique<AdamW>(parameters, options, host);
}

int64_t optimiser_state_elements(const Parameter& parameter, const OptimiserOptions& options) {
  if (options.is_sgd()) return options.sgd_momentum > 0 ? parameter.elements() : 0;
  return options.is_adafactor() ? Adafactor::state_elements(parameter)
                                : AdamW::state_elements(parameter);
}

}  // namespace quadriga
