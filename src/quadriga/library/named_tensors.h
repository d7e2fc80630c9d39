#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>
#include <vector>

namespace quadriga {

// One of the tensors of a user's model: the very object, which a run may point at other memory.
struct NamedTensor {
  enum class Kind : uint8_t {
    kParameter,  // trained if it requires a gradient
    kBuffer,     // state that forward may change
    kConstant,   // it only has to be on the device
  };
  std::string name;
  at::Tensor tensor;
  Kind kind = Kind::kParameter;
  bool decays = false;
  bool is_stored = true;  // in checkpoints

  bool is_trained() const { return kind == Kind::kParameter && tensor.requires_grad(); }
};
// A tied weight is there under each of its names.
using NamedTensors = std::vector<NamedTensor>;

// Each tensor under its first name alone.
NamedTensors distinct(NamedTensors tensors);

// Where a model's tensors were before a run took them to its devices and into its flat storage.
class Homes {
 public:
  explicit Homes(const NamedTensors& tensors);

  // Gives each that has moved its device and type back, and memory of its own.
  void restore(const NamedTensors& tensors) const;

 private:
  struct Home {
    at::TensorOptions options;
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;
  };
  std::map<std::string, Home> homes_;
};

}  // namespace quadriga
