#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "quadriga/data/value.h"

namespace quadriga {

// The unit that is shuffled, counted, given to one worker, and answered once.
struct Example {
  int64_t id = 0;          // its place in the source's own order
  int64_t tokens = 0;      // its share of the work, by which pieces are balanced
  Value data;              // only the task looks inside
  uint64_t hash = 0;       // of its content, from a source that cannot be hashed before it is read
  bool after_end = false;  // drawn from a shuffle buffer whose stream had ended
};

class ExampleSource {
 public:
  // Yields the examples of one pass, then nothing.
  using Cursor = std::function<std::optional<Example>()>;

  virtual ~ExampleSource() = default;

  // A source need not know its length.
  virtual std::optional<int64_t> size() const { return std::nullopt; }

  // Whether it can be opened more than once.
  virtual bool repeats() const { return true; }

  // A pass in an order that depends on `shuffle_key` alone; without one, in the source's own order.
  // The source outlives the cursor.
  virtual Cursor open(std::optional<uint32_t> shuffle_key) const = 0;

  // The same in training, for a source that wants to know the pass's number.
  virtual Cursor open_epoch(int64_t /*epoch*/, uint32_t shuffle_key) const {
    return open(shuffle_key);
  }

  // What a plan is made from. A source that is costly to open, or cannot be opened again, gives
  // some of its examples instead.
  virtual const ExampleSource& sample() const { return *this; }
};

// The numbers below `count`, shuffled if there is a key.
std::vector<size_t> order_of(size_t count, std::optional<uint32_t> shuffle_key);

// Examples held in memory.
class ExampleList final : public ExampleSource {
 public:
  // The example's id is its place in the list.
  void add(Example example);

  std::optional<int64_t> size() const override { return std::ssize(examples_); }
  Cursor open(std::optional<uint32_t> shuffle_key) const override;

 private:
  std::vector<Example> examples_;
};

}  // namespace quadriga
