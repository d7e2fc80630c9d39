#include "quadriga/data/example.h"

#include <numeric>

#include "quadriga/base/random.h"

namespace quadriga {

void ExampleList::add(Example example) {
  example.id = std::ssize(examples_);
  examples_.push_back(std::move(example));
}

std::vector<size_t> order_of(size_t count, std::optional<uint32_t> shuffle_key) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  // Fisher-Yates, written out because std::shuffle's result differs between standard libraries.
  for (size_t left = order.size(); shuffle_key && left > 1; --left) {
    const double share = random::uniform(*shuffle_key, static_cast<uint32_t>(left));
    std::swap(order[left - 1], order[static_cast<size_t>(share * static_cast<double>(left))]);
  }
  return order;
}

ExampleSource::Cursor ExampleList::open(std::optional<uint32_t> shuffle_key) const {
  return [this, order = order_of(examples_.size(), shuffle_key),
          next = size_t{0}]() mutable -> std::optional<Example> {
    if (next == order.size()) return std::nullopt;
    return examples_[order[next++]];
  };
}

}  // namespace quadriga
