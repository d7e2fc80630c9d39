#include "quadriga/data/packing.h"

#include <ATen/ops/ones_like.h>
#include <ATen/ops/tensor.h>

#include <algorithm>

#include "quadriga/base/random.h"

namespace quadriga {

Packing Packing::of(std::span<const int64_t> lengths) {
  const int64_t longest = lengths.empty() ? 0 : std::ranges::max(lengths);
  std::vector<int64_t> offsets{0};
  std::vector<int64_t> positions;
  std::vector<int64_t> slots;
  for (const int64_t length : lengths) {
    for (int64_t position = 0; position < length; ++position) {
      positions.push_back(position);
      slots.push_back((std::ssize(offsets) - 1) * longest + position);
    }
    offsets.push_back(offsets.back() + length);
  }
  return {at::tensor(offsets), at::tensor(positions), at::tensor(slots), longest};
}

Packing Packing::from(const Value& value) {
  return {value.tensor("offsets"), value.tensor("positions"), value.tensor("slots"),
          value.at("longest").as<int64_t>()};
}

Value Packing::value() const {
  return Value::Map{
      {"offsets", offsets}, {"positions", positions}, {"slots", slots}, {"longest", longest}};
}

at::Tensor Packing::to_grid(const at::Tensor& rows) const {
  std::vector<int64_t> shape = rows.sizes().vec();
  shape[0] = sequences() * longest;
  return rows.new_zeros(shape).index_copy(0, slots, rows).unflatten(0, {sequences(), longest});
}

at::Tensor Packing::from_grid(const at::Tensor& grid) const {
  return grid.flatten(0, 1).index_select(0, slots);
}

at::Tensor Packing::grid_mask() const { return to_grid(at::ones_like(slots, at::kBool)); }

void TokenKeys::add_example(int64_t id, int64_t tokens) {
  const uint32_t example_key = random::derive(step_key_, id);
  for (uint32_t token = 0; token < tokens; ++token) {
    keys_.push_back(static_cast<int32_t>(random::draw(example_key, token)));
  }
}

at::Tensor TokenKeys::tensor() const { return at::tensor(keys_); }

Value TokenKeys::value() const {
  return Value::Map{{"tokens", tensor()}, {"step", int64_t{step_key_}}};
}

void PackedIds::add(int64_t example_id, std::span<const int32_t> ids,
                    std::span<const int32_t> lengths) {
  ids_.append_range(ids);
  lengths_.append_range(lengths);
  if (lengths.empty() && !ids.empty()) lengths_.push_back(std::ssize(ids));
  if (keys_) keys_->add_example(example_id, std::ssize(ids));
}

Value PackedIds::state() const {
  Value state = Value::Map{{"ids", at::tensor(ids_)}, {"sequences", Packing::of(lengths_).value()}};
  if (keys_) state["keys"] = keys_->value();
  return state;
}

}  // namespace quadriga
