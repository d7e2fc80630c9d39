#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

#include "quadriga/kernels/portion.h"

namespace quadriga {

// A weight, and the buffer that its gradient is summed in. It is declared by shape and gets its
// storage later, so a model can be described before any memory is spent.
//
// The buffer is never cleared. It is marked empty between steps, and the first write replaces it.
class Parameter {
 public:
  using Part = TensorName;
  enum class Decay : uint8_t { kNo, kYes };
  enum class Role : uint8_t {
    kTrained,
    kFrozen,
    kBase,  // frozen under an adapter, and not stored with it
  };

  // Several parts are stacked by rows, as query, key and value are for their one product.
  Parameter(std::vector<Part> parts, Decay decay);
  Parameter(const Parameter&) = delete;
  Parameter& operator=(const Parameter&) = delete;

  const std::vector<Part>& parts() const { return parts_; }
  const std::vector<int64_t>& shape() const { return shape_; }
  int64_t elements() const;
  bool decays() const { return decay_ == Decay::kYes; }

  // Before it gets its storage.
  void set_role(Role role) { role_ = role; }
  Role role() const { return role_; }
  void prefix_names(const std::string& prefix);

  // `held` is of a tensor in this parameter's shape. The parts' names follow `prefix`.
  Portions split(const Held& held, const std::string& prefix = "") const;

  void set_value(const at::Tensor& storage);
  void drop_storage();
  const at::Tensor& value() const { return value_; }

  // Mixed precision: a trained value stays fp32, and a matrix product reads it as this type.
  void set_operand_type(at::ScalarType type) { operand_type_ = type; }
  at::ScalarType operand_type() const { return operand_type_; }
  at::Tensor operand();
  // While the value is known not to change, operand() may make its copy once.
  void keep_operand(bool keeps);

  // A parameter is trained once it has a gradient buffer. One that is not costs no backward work.
  void set_gradient_buffer(const at::Tensor& storage);
  bool trained() const { return gradient_.defined(); }

  // The elements that this worker updates, and their gradient: all, unless it is told otherwise.
  // They are flat, but on a lazy device in the parameter's shape.
  struct Share {
    Held weights;
    at::Tensor gradient;
  };
  void set_share(Share share) { share_ = std::move(share); }
  const Share& share() const { return share_; }

  bool has_gradient() const { return has_gradient_; }
  const at::Tensor& gradient() const { return gradient_; }
  void forget_gradient();

  void add_gradient(const at::Tensor& gradient);
  // For a kernel that writes all of gradient() itself: whether it must add to what is there.
  bool begin_gradient();
  // For a kernel that adds to a part of it.
  const at::Tensor& gradient_or_zeros();
  // Takes over what autograd left in value().grad(), as it does for plain twins.
  void collect_autograd();

 private:
  at::Tensor in_shape(const at::Tensor& storage) const;

  std::vector<Part> parts_;
  std::vector<int64_t> shape_;
  Decay decay_;
  Role role_ = Role::kTrained;
  at::ScalarType operand_type_ = at::kFloat;
  at::Tensor value_;
  at::Tensor operand_;
  bool keeps_operand_ = false;
  at::Tensor gradient_;
  Share share_;
  bool has_gradient_ = false;
};

// The value, or an undefined tensor for an absent parameter.
inline at::Tensor value_of(const Parameter* parameter) {
  return parameter != nullptr ? parameter->value() : at::Tensor();
}

}  // namespace quadriga
