#pragma once

#include <ATen/core/Generator.h>

#include <functional>
#include <memory>
#include <vector>

#include "quadriga/data/packing.h"
#include "quadriga/kernels/dropout.h"
#include "quadriga/kernels/parameter.h"

namespace quadriga {

// Made-up parameters and inputs, on which two forms of an operation can be compared. The same calls
// give the same values, on any device.
class Sample {
 public:
  using Operation = std::function<at::Tensor()>;
  // The output, and the gradients of the inputs and then of the parameters.
  using Results = std::vector<at::Tensor>;

  // Every value is one that `precision` can hold.
  explicit Sample(const at::TensorOptions& place = at::dtype(at::kFloat),
                  at::ScalarType precision = at::kFloat);

  Parameter& parameter(const std::vector<int64_t>& shape);
  at::Tensor input(const std::vector<int64_t>& shape, double scale = 1);
  at::Tensor wide_input(const std::vector<int64_t>& shape, double scale = 1);  // fp32
  at::Tensor indices(const std::vector<int64_t>& shape, int64_t end);
  Packing packing(const std::vector<int64_t>& lengths) const;
  Dropout dropout(int64_t tokens, double probability) const;

  // On the host, with gradients summed over two passes.
  Results results(const Operation& operation);

  // The largest L2 error of any result, against its norm.
  static double error(const Results& found, const Results& expected);
  // Of an operation on `device` in `type`, against the CPU's in fp32.
  static double error(c10::Device device, at::ScalarType type,
                      const std::function<Operation(Sample&)>& prepare);

 private:
  at::Tensor draw(at::IntArrayRef shape, double scale = 1);

  at::TensorOptions place_;
  at::ScalarType precision_;
  at::Generator generator_;
  at::Tensor weights_;  // of the output, in backward
  std::vector<std::unique_ptr<Parameter>> parameters_;
  std::vector<at::Tensor> inputs_;
};

}  // namespace quadriga
