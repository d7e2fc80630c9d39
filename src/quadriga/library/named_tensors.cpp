#include "quadriga/library/named_tensors.h"

#include <set>

namespace quadriga {

NamedTensors distinct(NamedTensors tensors) {
  std::set<const c10::TensorImpl*> seen;
  std::erase_if(tensors, [&](const NamedTensor& one) {
    return !seen.insert(one.tensor.unsafeGetTensorImpl()).second;
  });
  return tensors;
}

Homes::Homes(const NamedTensors& tensors) {
  for (const NamedTensor& one : tensors) {
    const at::Tensor& tensor = one.tensor;
    homes_.emplace(one.name, Home{tensor.options().memory_format(tensor.suggest_memory_format()),
                                  tensor.storage().getWeakStorageImpl()});
  }
}

void Homes::restore(const NamedTensors& tensors) const {
  for (const NamedTensor& one : distinct(tensors)) {
    const auto home = homes_.find(one.name);
    if (one.is_trained()) one.tensor.mutable_grad().reset();
    if (home == homes_.end()) continue;
    if (home->second.storage.lock().get() == one.tensor.storage().unsafeGetStorageImpl()) continue;
    one.tensor.set_data(one.tensor.detach().to(home->second.options, false, /*copy=*/true));
  }
}

}  // namespace quadriga
