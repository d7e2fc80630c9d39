#pragma once

#include <optional>
#include <span>

#include "quadriga/data/value.h"

namespace quadriga {

// Where the sequences lie in one run of rows (tokens, or words) that holds no padding.
struct Packing {
  at::Tensor offsets;    // int64 [sequences + 1]
  at::Tensor positions;  // int64 [rows]: the place within its sequence
  at::Tensor slots;      // int64 [rows]: the place in a flattened [sequences, longest] grid
  int64_t longest = 0;

  // Built on the host. A length may be 0, unless a kernel is to read it.
  static Packing of(std::span<const int64_t> lengths);
  static Packing from(const Value& value);
  Value value() const;

  int64_t sequences() const { return offsets.size(0) - 1; }

  // For plain twins, which work on the grid and so never read a length back from the device.
  at::Tensor to_grid(const at::Tensor& rows) const;    // [sequences, longest, ...], zeros between
  at::Tensor from_grid(const at::Tensor& grid) const;  // [rows, ...]
  at::Tensor grid_mask() const;                        // bool [sequences, longest]: real rows
};

// The dropout key of each token of a piece, int32 [tokens]. An example's tokens are consecutive,
// and their keys follow from `step_key`, the example's id and their place in the example.
class TokenKeys {
 public:
  explicit TokenKeys(uint32_t step_key) : step_key_(step_key) {}

  void add_example(int64_t id, int64_t tokens);
  at::Tensor tensor() const;
  // A state's "keys": that tensor as "tokens", and the step's key as "step".
  Value value() const;

 private:
  uint32_t step_key_;
  std::vector<int32_t> keys_;
};

// Collects token ids into a state's "ids", "sequences" and, given a step's key, "keys".
class PackedIds {
 public:
  explicit PackedIds(std::optional<uint32_t> step_key = {}) {
    if (step_key) keys_.emplace(*step_key);
  }

  // One sequence, or several of the `lengths` given.
  void add(int64_t example_id, std::span<const int32_t> ids, std::span<const int32_t> lengths = {});
  int64_t size() const { return std::ssize(ids_); }
  Value state() const;

 private:
  std::vector<int64_t> ids_, lengths_;
  std::optional<TokenKeys> keys_;
};

}  // namespace quadriga
