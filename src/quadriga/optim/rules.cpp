#include "quadriga/optim/rules.h"

#include "quadriga/optim/adafactor.h"
#include "quadriga/optim/adamw.h"

namespace quadriga {

std::unique_ptr<Optimiser> make_optimiser(const std::vector<Parameter*>& parameters,
                                          const OptimiserOptions& options,
                                          std::optional<c10::Device> host) {
  if (options.is_adafactor()) return std::make_unique<Adafactor>(parameters, options);
  return std::make_unique<AdamW>(parameters, options, host);
}

int64_t optimiser_state_elements(const Parameter& parameter, const OptimiserOptions& options) {
  return options.is_adafactor() ? Adafactor::state_elements(parameter)
                                : AdamW::state_elements(parameter);
}

}  // namespace quadriga
