#include "quadriga/parallel/shards.h"

#include <ATen/ops/full.h>
#include <ATen/ops/zeros.h>

#include "quadriga/device/lazy.h"

namespace quadriga {
namespace {

constexpr int64_t kNoMore = -1;

int64_t first_workers(int64_t number, Communicator& workers) {
  const at::Tensor word = at::full({1}, number, at::kLong);
  workers.broadcast(word);
  return word.item<int64_t>();
}

// Shards do not overlap, so their sum as bytes has each one's bits.
at::Tensor put_together(const Portion& portion, Communicator& workers) {
  const Held& held = portion.held;
  const at::Tensor all = at::zeros({portion.tensor.elements()}, held.elements.scalar_type());
  all.narrow(0, held.first, held.elements.numel()).copy_(held.elements);
  workers.start_sum(all.view(at::kByte))();
  return portion.tensor.as_stored(all);
}

}  // namespace

void lend_to_first(const Portions& portions, Communicator& workers,
                   const std::function<void(const LazyTensors&)>& use) {
  const bool has_shards =
      std::ranges::any_of(portions, [](const Portion& portion) { return portion.held.is_shard; });
  if (!workers.is_first()) {
    while (has_shards) {
      const int64_t asked = first_workers(0, workers);
      if (asked == kNoMore) break;
      put_together(portions.at(asked), workers);
    }
    return;
  }
  LazyTensors tensors;
  for (const Portion& portion : portions) {
    const auto values = [&, index = std::ssize(tensors)] {
      // A lazy device would compile a program for each part that the writer takes.
      const at::Tensor& elements = portion.held.elements;
      if (lazy::has(elements.device())) return portion.tensor.as_stored(elements.cpu());
      if (!portion.held.is_shard) return portion.tensor.as_stored(elements);
      first_workers(index, workers);
      return put_together(portion, workers);
    };
    const TensorName& tensor = portion.tensor;
    tensors.push_back(
        {tensor.name, tensor.stored_shape(), portion.held.elements.scalar_type(), values});
  }
  use(tensors);
  if (has_shards) first_workers(kNoMore, workers);
}

void fill_from_first(const Portions& portions, Communicator& workers,
                     const std::function<void(const std::string&, const at::Tensor&)>& read) {
  for (const Portion& portion : portions) {
    portion.fill([&](const at::Tensor& whole) {
      if (workers.is_first()) read(portion.tensor.name, whole);
      workers.broadcast(whole);
    });
  }
}

}  // namespace quadriga
