#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <string>
#include <vector>

namespace quadriga {

// A tensor under its Hugging Face name.
struct TensorName {
  std::string name;
  std::vector<int64_t> shape;  // in memory
  bool transposed = false;     // whether files hold its transpose, as GPT-2's do

  int64_t elements() const;
  std::vector<int64_t> stored_shape() const;
  // All its elements, seen in that shape.
  at::Tensor as_stored(const at::Tensor& flat) const;
};

// Those of a tensor's elements that one worker holds, in the order of memory.
struct Held {
  at::Tensor elements;  // flat; perhaps none
  int64_t first = 0;
  bool is_shard = false;  // the other workers hold the rest; if not, each holds all

  static Held whole(const at::Tensor& tensor) { return {tensor.detach().view(-1)}; }
  // What it has of the `count` elements from `begin` on, as of a tensor that starts there.
  Held within(int64_t begin, int64_t count) const;
};

// How weights and optimiser state meet files, which know nothing of a layout.
struct Portion {
  TensorName tensor;
  Held held;

  static Portion whole(std::string name, const at::Tensor& values);

  // `write` is given the whole tensor in its stored shape: the elements themselves, or for a shard
  // or a lazy device a stand-in on the host.
  void fill(const std::function<void(const at::Tensor&)>& write) const;
};
using Portions = std::vector<Portion>;

}  // namespace quadriga
