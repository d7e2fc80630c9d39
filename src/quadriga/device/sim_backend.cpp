// The simulated devices as a LibTorch back end. Their memory is the host's, counted. A few
// operators make and view tensors, and every other one runs on CPU copies.

#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/resize_native.h>
#include <ATen/ops/view_native.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/DeviceGuard.h>
#include <c10/util/ScopeExit.h>
#include <torch/library.h>

#include <array>
#include <atomic>
#include <mutex>

#include "quadriga/base/sizes.h"
#include "quadriga/device/sim.h"

namespace quadriga::sim {
namespace {

using c10::Device;
using c10::DeviceIndex;
using c10::Stream;

constexpr c10::DeviceType kType = c10::DeviceType::PrivateUse1;
constexpr c10::DispatchKey kKey = c10::DispatchKey::PrivateUse1;

struct Memory {
  std::atomic<int64_t> size = 0;  // 0 until the device is opened
  std::atomic<int64_t> used = 0;
};

std::array<Memory, kMostDevices> memories;
std::atomic<int64_t> waits = 0;
thread_local DeviceIndex current = 0;
thread_local bool in_fallback = false;

// There are no streams to order: each operator has finished when it returns.
struct Guard final : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return kType; }
  DeviceIndex deviceCount() const noexcept override { return kMostDevices; }
  Device getDevice() const override { return {kType, current}; }
  void uncheckedSetDevice(Device device) const noexcept override { current = device.index(); }
  void setDevice(Device device) const override {
    TORCH_CHECK(device.index() < kMostDevices && memories[device.index()].size > 0,
                "invalid device ordinal: ", device);
    uncheckedSetDevice(device);
  }
  Device exchangeDevice(Device device) const override {
    const Device earlier = getDevice();
    setDevice(device);
    return earlier;
  }
  Stream getStream(Device device) const override { return Stream(Stream::DEFAULT, device); }
  Stream getDefaultStream(Device device) const override { return getStream(device); }
  Stream exchangeStream(Stream stream) const override { return stream; }
  void record(void** /*event*/, const Stream& /*stream*/, DeviceIndex /*index*/,
              c10::EventFlag /*flag*/) const override {}
  void block(void* /*event*/, const Stream& /*stream*/) const override {}
};

struct Hooks final : at::PrivateUse1HooksInterface {
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(DeviceIndex index) const override { return memories[index].size > 0; }
  c10::Allocator* getPinnedMemoryAllocator() const override { return c10::GetCPUAllocator(); }
};

struct Allocator final : c10::Allocator {
  struct Block {
    c10::DataPtr host;
    Memory& memory;
    int64_t bytes;
  };

  c10::DataPtr allocate(size_t size) override {
    Memory& memory = memories[current];
    const auto bytes = static_cast<int64_t>(size);
    TORCH_CHECK_WITH(OutOfMemoryError, memory.used + bytes <= memory.size, Device(kType, current),
                     " is out of memory: tried to allocate ", size_text(bytes), ", with ",
                     size_text(memory.used), " of ", size_text(memory.size), " in use");
    auto* block = new Block{c10::GetCPUAllocator()->allocate(size), memory, bytes};
    memory.used += bytes;
    return {block->host.get(), block, release, {kType, current}};
  }
  static void release(void* context) {
    const std::unique_ptr<Block> block(static_cast<Block*>(context));
    block->memory.used -= block->bytes;
  }
  void copy_data(void* to, const void* from, size_t count) const override {
    default_copy_data(to, from, count);
  }
};

Allocator allocator;

at::Tensor empty(c10::IntArrayRef sizes, std::optional<at::ScalarType> type,
                 std::optional<at::Layout> /*layout*/, std::optional<Device> device,
                 std::optional<bool> /*pinned*/, std::optional<at::MemoryFormat> format) {
  const c10::DeviceGuard guard(*device);
  return at::detail::empty_generic(sizes, &allocator, c10::DispatchKeySet(kKey),
                                   c10::dtype_or_default(type), format);
}

at::Tensor empty_strided(c10::IntArrayRef sizes, c10::IntArrayRef strides,
                         std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
                         std::optional<Device> device, std::optional<bool> /*pinned*/) {
  const c10::DeviceGuard guard(*device);
  return at::detail::empty_strided_generic(sizes, strides, &allocator, c10::DispatchKeySet(kKey),
                                           c10::dtype_or_default(type));
}

const at::Tensor& resize(const at::Tensor& tensor, c10::IntArrayRef sizes,
                         std::optional<at::MemoryFormat> format) {
  const c10::DeviceGuard guard(tensor.device());
  return at::native::resize_(tensor, sizes, format);
}

at::Tensor seen_from_host(const at::Tensor& tensor) {
  if (tensor.is_cpu()) return tensor;
  return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.scalar_type());
}

at::Tensor copy_from(const at::Tensor& from, const at::Tensor& to, bool non_blocking) {
  if (!in_fallback && (to.is_cpu() || (from.is_cpu() && !non_blocking))) ++waits;
  if (to.numel() > 0) seen_from_host(to).copy_(seen_from_host(from));
  return to;
}

at::Tensor copy_from_and_resize(const at::Tensor& from, const at::Tensor& to) {
  return copy_from(from, to.resize_(from.sizes()), false);
}

// The one device of an operator's tensors. As on a GPU, a scalar may stay on the host.
Device common_device(const c10::OperatorHandle& op, const torch::jit::Stack& stack) {
  std::optional<Device> common;
  for (const c10::IValue& argument : torch::jit::last(stack, op.schema().arguments().size())) {
    for (const c10::IValue& item :
         argument.isList() ? argument.toListRef() : c10::ArrayRef(argument)) {
      if (!item.isTensor() || !item.toTensor().defined()) continue;
      const at::Tensor& tensor = item.toTensor();
      if (tensor.is_cpu() && tensor.dim() == 0) continue;
      TORCH_CHECK(!common || *common == tensor.device(), op.operator_name(),
                  ": expected all tensors to be on the same device, but found ", *common, " and ",
                  tensor.device());
      common = tensor.device();
    }
  }
  return common.value_or(Device(kType, current));
}

void fallback(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Device device = common_device(op, *stack);
  if (op.hasTag(at::Tag::data_dependent_output) || op.hasTag(at::Tag::dynamic_output_shape))
    ++waits;
  const auto restore =
      c10::make_scope_exit([earlier = std::exchange(in_fallback, true)] { in_fallback = earlier; });
  at::native::cpu_fallback(op, stack, /*error_on_views=*/true);
  // It leaves results where the first argument was, which may be a scalar on the host.
  for (size_t i = stack->size() - op.schema().returns().size(); i < stack->size(); ++i) {
    c10::IValue& result = (*stack)[i];
    if (result.isTensor() && result.toTensor().defined()) result = result.toTensor().to(device);
  }
}

void install() {
  c10::register_privateuse1_backend("sim");
  static Guard guard;
  static Hooks hooks;
  static const c10::impl::DeviceGuardImplRegistrar registrar(kType, &guard);
  at::RegisterPrivateUse1HooksInterface(&hooks);
  c10::SetAllocator(kType, &allocator);

  static torch::Library aten(torch::Library::IMPL, "aten", kKey, __FILE__, __LINE__);
  aten.impl("empty.memory_format", empty);
  aten.impl("empty_strided", empty_strided);
  aten.impl("resize_", resize);
  aten.impl("_copy_from", copy_from);
  aten.impl("_copy_from_and_resize", copy_from_and_resize);
  aten.impl("as_strided", at::native::as_strided_tensorimpl);
  aten.impl("view", at::native::view);
  aten.impl("_reshape_alias", at::native::_reshape_alias);
  static torch::Library rest(torch::Library::IMPL, "_", kKey, __FILE__, __LINE__);
  rest.fallback(torch::CppFunction::makeFromBoxedFunction<fallback>());
}

}  // namespace

void open(const DeviceInfo& device) {
  static std::once_flag once;
  std::call_once(once, install);
  current = device.device.index();
  memories.at(current).size = device.usable_memory();
}

int64_t host_waits() { return waits; }

}  // namespace quadriga::sim
