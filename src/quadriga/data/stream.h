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
  ExampleStream(std::function<Cursor()> open_in_order, const Shape& shape, ExampleList sample = {})
      : open_in_order_(std::move(open_in_order)), shape_(shape), sample_(std::move(sample)) {}

  std::optional<int64_t> size() const override { return shape_.size; }
  bool repeats() const override { return shape_.repeats; }
  Cursor open(std::optional<uint32_t> shuffle_key) const override;
  const ExampleSource& sample() const override { return sample_; }

 private:
  std::function<Cursor()> open_in_order_;
  Shape shape_;
  ExampleList sample_;
};

}  // namespace quadriga
