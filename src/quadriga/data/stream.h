#pragma once

#include "quadriga/data/example.h"

namespace quadriga {

// Examples that are read as they are needed. Memory is that of the shuffle buffer, from which each
// is drawn at random and replaced by the next. Every example comes once a pass.
class ExampleStream final : public ExampleSource {
 public:
  struct Shape {
    std::optional<int64_t> size;
    bool repeats = true;
    int64_t buffer_size = 1;
  };

  // `open_in_order` starts a pass. Its examples need no ids.
  ExampleStream(std::function<Cursor()> open_in_order, const Shape& shape)
      : open_in_order_(std::move(open_in_order)), shape_(shape) {}

  std::optional<int64_t> size() const override { return shape_.size; }
  bool repeats() const override { return shape_.repeats; }
  Cursor open(std::optional<uint32_t> shuffle_key) const override;

 private:
  std::function<Cursor()> open_in_order_;
  Shape shape_;
};

}  // namespace quadriga
