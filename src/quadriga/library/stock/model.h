#pragma once

#include "quadriga/library/stock/form.h"
#include "quadriga/library/user_model.h"
#include "quadriga/nn/search/settings.h"

namespace quadriga::stock {

struct Recipe {
  Form form;
  Collate collate;  // to a padded batch, as transformers takes it
  // A batch's outputs, from its logits or its generated ids. All is on the host.
  std::function<Value(const Value& batch, const at::Tensor& predictions)> keep;
  // If it is set, an encoder-decoder's predictions are generated.
  std::optional<SearchSettings> search;
};

// Takes the user's own collator, and drops the padding again. A UserError if batches of `samples`
// ask for what only the model object can do.
std::shared_ptr<UserModel> make_model(Recipe recipe,
                                      const std::vector<const ExampleSource*>& samples);

}  // namespace quadriga::stock
