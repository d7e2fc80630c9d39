#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "quadriga/device/device_info.h"
#include "quadriga/device/memory_use.h"

// Devices that only record operations, and at a marker compile and run them as one program: XLA's.
// A program is used again if the same operations come on the same shapes and constants.
namespace quadriga::lazy {

// All that is asked of such a back end, beyond ATen's operators. Any thread may call it.
class Runtime {
 public:
  virtual ~Runtime() = default;

  // Those that this thread may use: under the back end's launcher, the one that it was given.
  virtual std::vector<DeviceInfo> devices() = 0;
  virtual void open(c10::Device device) = 0;
  virtual MemoryUse memory_use(c10::Device device) = 0;
  // For LibTorch's own random operations.
  virtual void seed(c10::Device device, int64_t key) = 0;

  // The step marker. It starts what has been recorded, and does not wait for that.
  virtual void run(c10::Device device) = 0;
  virtual void wait(c10::Device device) = 0;
  // Records that each tensor is replaced by its sum over the devices with these `uuids`. All
  // are of one type, and a program has one such call.
  virtual void sum(const std::vector<at::Tensor>& tensors,
                   const std::vector<std::string>& uuids) = 0;

  // The caller's place among the workers that the back end's launcher has started, if it has.
  struct Launched {
    int rank = 0;
    int size = 1;
  };
  virtual std::optional<Launched> launched() = 0;
  // All of those call it, and get the first one's `text`.
  virtual std::string from_first(const std::string& text) = 0;
};

// The back ends are Python packages, so the bindings bring one. It is made when first asked for.
void provide(c10::DeviceType kind, std::function<std::unique_ptr<Runtime>()> make);
// A UserError where there is none.
Runtime& runtime();

bool has(c10::Device device);
// Whether torch_xla.launch has started this process.
bool is_under_launcher();

// For arithmetic with `beside`: a scalar of its type, whose value changes from step to step. On a
// lazy device it is an input of the program, where a plain number could be compiled in.
at::Tensor varying(double number, const at::Tensor& beside);

}  // namespace quadriga::lazy
