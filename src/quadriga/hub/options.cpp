#include "quadriga/base/options.h"

#include "quadriga/hub/repository.h"

namespace quadriga {

void HubOptions::declare(OptionSet& options) {
  options.add("model_revision", &model_revision, "The branch, tag or commit of a hub model")
      .per_machine();
  options.add("cache_dir", &cache_dir, "Where hub models are kept, if not in the usual cache")
      .per_machine();
  options.add("token", &token, "A hub access token, if not HF_TOKEN or that of `hf auth login`");
}

}  // namespace quadriga
