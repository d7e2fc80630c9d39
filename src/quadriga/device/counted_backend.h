#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <array>
#include <atomic>

// What the simulated devices and those on paper share: a LibTorch back end whose memory is counted
// for each device. A few operators make and view tensors. All others go to a fallback.
namespace quadriga::counted_backend {

inline constexpr int kMostDevices = 65;

struct Ledger {
  std::atomic<int64_t> size = 0;  // 0 until the device is opened
  std::atomic<int64_t> used = 0;
  std::atomic<int64_t> peak = 0;
  std::atomic<int64_t> until_fault = -1;  // allocations that succeed before one is made to fail
};

// The simulated devices take LibTorch's slot for an accelerator from outside. That would hide CUDA,
// so those on paper borrow the type of a device that LibTorch has no kernels for.
inline constexpr c10::DeviceType kSim = c10::DeviceType::PrivateUse1;
inline constexpr c10::DeviceType kPaper = c10::DeviceType::IPU;

Ledger& ledger(c10::Device device);
void make_current(c10::Device device);

using Copy = at::Tensor (*)(const at::Tensor& from, const at::Tensor& to, bool non_blocking);

// Once for each type.
void install(c10::DeviceType type, Copy copy, torch::CppFunction (*fallback)());

// The one device of an operator's tensors. As on a GPU, a scalar may stay on the host.
c10::Device common_device(const c10::OperatorHandle& op, const torch::jit::Stack& stack,
                          c10::DeviceType type);

// Whether all that the operator gives goes into arguments that have their size already.
bool works_in_place(const c10::OperatorHandle& op, const torch::jit::Stack& stack);
// Replaces the arguments of such an operator by its results.
void return_written(const c10::OperatorHandle& op, torch::jit::Stack& stack);

// Runs any operator on copies of its arguments.
void run_on_host(const c10::OperatorHandle& op, torch::jit::Stack& stack, c10::Device device);

}  // namespace quadriga::counted_backend
