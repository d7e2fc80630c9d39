#include "quadriga/data/stream.h"

#include "quadriga/base/random.h"

namespace quadriga {

ExampleSource::Cursor ExampleStream::open(std::optional<uint32_t> shuffle_key) const {
  return [in_order = open_in_order_(), capacity = shuffle_key ? shape_.buffer_size : 1,
          key = shuffle_key.value_or(0), buffer = std::vector<Example>(), read = int64_t{0},
          ended = false]() mutable -> std::optional<Example> {
    while (!ended && std::ssize(buffer) < capacity) {
      std::optional<Example> example = in_order();
      ended = !example;
      if (example) buffer.emplace_back(std::move(*example)).id = read++;
    }
    if (buffer.empty()) return std::nullopt;
    const double share = random::uniform(random::derive(key, read - std::ssize(buffer)), 0);
    std::swap(buffer[static_cast<size_t>(share * static_cast<double>(buffer.size()))],
              buffer.back());
    Example drawn = std::move(buffer.back());
    buffer.pop_back();
    drawn.after_end = ended;
    return drawn;
  };
}

}  // namespace quadriga
