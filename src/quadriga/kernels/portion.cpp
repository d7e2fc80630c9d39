#include "quadriga/kernels/portion.h"

#include <ATen/ops/empty.h>
#include <c10/util/accumulate.h>

#include <algorithm>

#include "quadriga/device/lazy.h"

namespace quadriga {

int64_t TensorName::elements() const { return c10::multiply_integers(shape); }

std::vector<int64_t> TensorName::stored_shape() const {
  return transposed ? std::vector(shape.rbegin(), shape.rend()) : shape;
}

at::Tensor TensorName::as_stored(const at::Tensor& flat) const {
  return transposed ? flat.view(shape).t() : flat.view(shape);
}

Held Held::within(int64_t begin, int64_t count) const {
  const int64_t from = std::clamp<int64_t>(begin - first, 0, elements.numel());
  const int64_t to = std::clamp<int64_t>(begin + count - first, from, elements.numel());
  return {elements.slice(0, from, to), std::clamp<int64_t>(first - begin, 0, count), is_shard};
}

Portion Portion::whole(std::string name, const at::Tensor& values) {
  TensorName tensor{std::move(name), values.sizes().vec()};
  return {std::move(tensor), Held::whole(values)};
}

void Portion::fill(const std::function<void(const at::Tensor&)>& write) const {
  if (!held.is_shard && !lazy::has(held.elements.device()))
    return write(tensor.as_stored(held.elements));
  const at::Tensor all = at::empty({tensor.elements()}, held.elements.scalar_type());
  write(tensor.as_stored(all));
  held.elements.copy_(all.narrow(0, held.first, held.elements.numel()));
}

}  // namespace quadriga
