#pragma once

#include <memory>
#include <set>
#include <vector>

#include "quadriga/data/value.h"
#include "quadriga/kernels/parameter.h"

namespace quadriga {

class Linear;

struct PieceShape {
  int64_t tokens = 0;
  int64_t longest = 0;
};

struct Cost {
  int64_t kept_elements = 0;    // activations held from forward until backward
  int64_t multiply_adds = 0;    // in forward; backward takes twice as many
  int64_t cached_elements = 0;  // keys and values, in generation
};

// One stage of a model: single-device maths on a packed state. The state starts as the piece that
// the task collated. A block reads the entries it needs and writes its results. The last block
// writes "loss", a map from each term's name to its sum over the piece. In training it finds in
// "slopes" the derivative of the step's loss by each of those sums.
class Block {
 public:
  virtual ~Block() = default;

  virtual void forward(Value& state) const = 0;
  virtual Cost cost(const PieceShape& shape) const = 0;

  const std::vector<std::shared_ptr<Parameter>>& parameters() const { return parameters_; }

  // A tied weight is one Parameter, held by every block that uses it.
  Parameter& hold(std::shared_ptr<Parameter> parameter) {
    return *parameters_.emplace_back(std::move(parameter));
  }
  Parameter& declare(std::vector<Parameter::Part> parts, Parameter::Decay decay) {
    return hold(std::make_shared<Parameter>(std::move(parts), decay));
  }

  // So that backward need not wait for a weight that it only adds a gradient to, such as a table.
  void note_unread_in_backward(const Parameter& parameter) { unread_.insert(&parameter); }
  bool reads_in_backward(const Parameter& parameter) const { return !unread_.contains(&parameter); }

  // Its linear layers enter themselves here, so that adapters can find them.
  std::vector<Linear*>& linears() { return linears_; }

 private:
  std::vector<std::shared_ptr<Parameter>> parameters_;
  std::set<const Parameter*> unread_;
  std::vector<Linear*> linears_;
};

}  // namespace quadriga
