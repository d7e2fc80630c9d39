#include "quadriga/optim/rules.h"

#include "quadriga/optim/adafactor.h"
#include "quadriga/optim/adamw.h"

namespace quadriga {

std::unique_ptr<Optimiser> make_optimiser(const std::vector<Parameter*>& parameters,
                                          const OptimiserOptions& options) {
  if (options.is_adafactor()) return std::make_unique<Adafactor>(parameters, options);
  return std::make_unique<AdamW>(parameters, options);
}

int64_t optimiser_state_elements(const std::vector<Parameter*>& parameters,
                                 const OptimiserOptions& options) {
  const auto elements = options.is_adafactor() ? Adafactor::state_elements : AdamW::state_elements;
  int64_t count = 0;
  for (const Parameter* parameter : parameters) count += elements(*parameter);
  return count;
}

}  // namespace quadriga
