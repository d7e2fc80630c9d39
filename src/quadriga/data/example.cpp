#include "quadriga/data/example.h"

#include <numeric>

#include "quadriga/base/random.h"

namespace quadriga {

void ExampleList::add(Example example) {
  example.id = std::ssize(examples_);
  examples_.push_back(std::move(example));
}

ExampleSource::Cursor ExampleList::open(std::optional<uint32_t> shuffle_key) const {
  std::vector<size_t> order(examples_.size());
  std::iota(order.begin(), order.end(), 0);
  // Fisher-Yates, written out because std::shuffle's result differs between standard libraries.
  for (size_t left = order.size(); shuffle_key && left > 1; --left) {
    const double share = random::uniform(*shuffle_key, static_cast<uint32_t>(left));
    std::swap(order[left - 1], order[static_cast<size_t>(share * static_cast<double>(left))]);
  }
  return [this, order = std::move(order), next = size_t{0}]() mutable -> std::optional<Example> {
    if (next == order.size()) return std::nullopt;
    return examples_[order[next++]];
  };
}

}  // namespace quadriga
