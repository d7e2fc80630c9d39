#pragma once

#include <ATen/core/Tensor.h>

#include <stdexcept>
#include <vector>

#include "quadriga/device/memory_use.h"

namespace quadriga {

// Devices that exist on paper. Their tensors have shapes and no values, and their memory is counted
// and never taken, so the real code for any model runs through them in milliseconds and shows what
// it would hold. One of these at a time, on one thread.
class Paper {
 public:
  // A device for each entry, on which operations go the way that they would on that kind.
  explicit Paper(const std::vector<c10::DeviceType>& kinds);
  Paper(const Paper&) = delete;
  Paper& operator=(const Paper&) = delete;
  ~Paper();

  // Thrown at an attempt to read a value.
  struct NoValues : std::logic_error {
    NoValues() : std::logic_error("a tensor on paper has no values") {}
  };

  static c10::Device device(size_t index);
  // Since this object was made.
  MemoryUse memory(size_t index) const;

  static bool is_in_use();
  static bool has(c10::Device device);

 private:
  std::vector<int64_t> earlier_;  // bytes that each still held
};

// The type of the tensor's device, or the one that a paper device stands for.
c10::DeviceType acts_as(const at::Tensor& tensor);

}  // namespace quadriga
