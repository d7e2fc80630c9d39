#include "quadriga/kernels/parameter.h"

#include <c10/util/accumulate.h>

#include <utility>

#include "quadriga/kernels/rows.h"

namespace quadriga {

Parameter::Parameter(std::vector<Part> parts, Decay decay)
    : parts_(std::move(parts)), shape_(parts_.front().shape), decay_(decay) {
  for (size_t i = 1; i < parts_.size(); ++i) shape_[0] += parts_[i].shape[0];
}

int64_t Parameter::elements() const { return c10::multiply_integers(shape_); }

void Parameter::prefix_names(const std::string& prefix) {
  for (Part& part : parts_) part.name.insert(0, prefix);
}

Portions Parameter::split(const Held& held, const std::string& prefix) const {
  Portions portions;
  int64_t begin = 0;
  for (const Part& part : parts_) {
    portions.push_back({part, held.within(begin, part.elements())});
    portions.back().tensor.name.insert(0, prefix);
    begin += part.elements();
  }
  return portions;
}

// On a lazy device, even a view in the same shape would be a copy.
at::Tensor Parameter::in_shape(const at::Tensor& storage) const {
  return storage.sizes() == shape_ ? storage : storage.view(shape_);
}

// With a version counter of its own, so that autograd does not take a weight that was gathered
// again for one that has changed.
void Parameter::set_value(const at::Tensor& storage) { value_ = in_shape(storage).variable_data(); }

void Parameter::drop_storage() {
  value_.reset();
  gradient_.reset();
  share_ = {};
}

at::Tensor Parameter::operand() {
  if (value_.scalar_type() == operand_type_) return value_;
  if (operand_.defined()) return operand_;
  at::Tensor copy = converted(value_.detach(), operand_type_);
  if (keeps_operand_) operand_ = copy;
  return copy;
}

void Parameter::keep_operand(bool keeps) {
  keeps_operand_ = keeps;
  operand_.reset();
}

void Parameter::set_gradient_buffer(const at::Tensor& storage) {
  gradient_ = in_shape(storage);
  has_gradient_ = false;
  share_ = {Held::whole(value_), gradient_.view(-1)};
  value_.requires_grad_(true);
}

void Parameter::forget_gradient() {
  has_gradient_ = false;
  value_.mutable_grad().reset();  // left by a backward that was cut short
}

bool Parameter::begin_gradient() { return std::exchange(has_gradient_, true); }

void Parameter::add_gradient(const at::Tensor& gradient) {
  if (!trained()) return;
  if (begin_gradient()) {
    gradient_.add_(gradient);
  } else {
    gradient_.copy_(gradient);
  }
}

const at::Tensor& Parameter::gradient_or_zeros() {
  if (!begin_gradient()) gradient_.zero_();
  return gradient_;
}

void Parameter::collect_autograd() {
  if (value_.grad().defined()) add_gradient(std::exchange(value_.mutable_grad(), at::Tensor()));
}

}  // namespace quadriga
