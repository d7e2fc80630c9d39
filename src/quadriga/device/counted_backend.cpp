#include "quadriga/device/counted_backend.h"

#include <ATen/EmptyTensor.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/view_native.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/DeviceGuard.h>

#include <set>

#include "quadriga/base/sizes.h"

namespace quadriga::counted_backend {
namespace {

using c10::Device;
using c10::DeviceIndex;
using c10::DeviceType;
using c10::Stream;

DeviceIndex& current(DeviceType type) {
  thread_local std::array<DeviceIndex, 2> indices{};
  return indices[type == kPaper ? 1 : 0];
}

c10::DispatchKey key_of(DeviceType type) {
  return type == kPaper ? c10::DispatchKey::IPU : c10::DispatchKey::PrivateUse1;
}

// There are no streams to order: each operator has finished when it returns.
struct Guard final : c10::impl::DeviceGuardImplInterface {
  explicit Guard(DeviceType type) : own(type) {}
  DeviceType own;

  DeviceType type() const override { return own; }
  // Autograd starts a thread for each device that is counted here.
  DeviceIndex deviceCount() const noexcept override { return own == kPaper ? 0 : kMostDevices; }
  Device getDevice() const override { return {own, current(own)}; }
  void uncheckedSetDevice(Device device) const noexcept override { make_current(device); }
  void setDevice(Device device) const override {
    TORCH_CHECK(device.index() < kMostDevices && ledger(device).size > 0,
                "invalid device ordinal: ", device);
    make_current(device);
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

struct Allocator final : c10::Allocator {
  struct Block {
    c10::DataPtr host;
    Ledger& ledger;
    int64_t bytes;
  };

  explicit Allocator(DeviceType type) : own(type) {}
  DeviceType own;

  c10::DataPtr allocate(size_t size) override {
    const Device device(own, current(own));
    Ledger& memory = ledger(device);
    const auto bytes = static_cast<int64_t>(size);
    const bool is_fault = memory.until_fault == 0;
    if (memory.until_fault >= 0) --memory.until_fault;
    TORCH_CHECK_WITH(OutOfMemoryError, !is_fault && bytes <= memory.size - memory.used, device,
                     " is out of memory: tried to allocate ", size_text(bytes), ", with ",
                     size_text(memory.used), " of ", size_text(memory.size), " in use");
    auto* block =
        new Block{c10::GetCPUAllocator()->allocate(own == kPaper ? 0 : size), memory, bytes};
    memory.peak = std::max<int64_t>(memory.peak, memory.used += bytes);
    // LibTorch wants an address even where nothing is ever read.
    return {own == kPaper ? block : block->host.get(), block, release, device};
  }
  static void release(void* context) {
    const std::unique_ptr<Block> block(static_cast<Block*>(context));
    block->ledger.used -= block->bytes;
  }
  void copy_data(void* to, const void* from, size_t count) const override {
    if (own != kPaper) default_copy_data(to, from, count);
  }
};

at::Tensor empty(c10::IntArrayRef sizes, std::optional<at::ScalarType> type,
                 std::optional<at::Layout> /*layout*/, std::optional<Device> device,
                 std::optional<bool> /*pinned*/, std::optional<at::MemoryFormat> format) {
  const c10::DeviceGuard guard(*device);
  return at::detail::empty_generic(sizes, c10::GetAllocator(device->type()),
                                   c10::DispatchKeySet(key_of(device->type())),
                                   c10::dtype_or_default(type), format);
}

at::Tensor empty_strided(c10::IntArrayRef sizes, c10::IntArrayRef strides,
                         std::optional<at::ScalarType> type, std::optional<at::Layout> /*layout*/,
                         std::optional<Device> device, std::optional<bool> /*pinned*/) {
  const c10::DeviceGuard guard(*device);
  return at::detail::empty_strided_generic(sizes, strides, c10::GetAllocator(device->type()),
                                           c10::DispatchKeySet(key_of(device->type())),
                                           c10::dtype_or_default(type));
}

// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): the signature is LibTorch's
const at::Tensor& resize(const at::Tensor& tensor, c10::IntArrayRef sizes,
                         std::optional<at::MemoryFormat> /*format*/) {
  if (tensor.sizes() == sizes) return tensor;
  const c10::DeviceGuard guard(tensor.device());
  tensor.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  const c10::Storage& storage = tensor.storage();
  const size_t needed = (tensor.storage_offset() + tensor.numel()) * tensor.element_size();
  if (needed <= storage.nbytes()) return tensor;
  c10::DataPtr larger = storage.allocator()->allocate(needed);
  storage.allocator()->copy_data(larger.get(), storage.data(), storage.nbytes());
  storage.set_data_ptr_noswap(std::move(larger));
  storage.set_nbytes(needed);
  return tensor;
}
// NOLINTEND(bugprone-return-const-ref-from-parameter)

at::Tensor copy_from_and_resize(const at::Tensor& from, const at::Tensor& to) {
  return to.resize_(from.sizes()).copy_(from);
}

c10::ArrayRef<c10::IValue> arguments(const c10::OperatorHandle& op,
                                     const torch::jit::Stack& stack) {
  return torch::jit::last(stack, op.schema().arguments().size());
}

bool is_written(const c10::Argument& argument) {
  return argument.alias_info() != nullptr && argument.alias_info()->isWrite();
}

}  // namespace

Ledger& ledger(Device device) {
  static std::array<std::array<Ledger, kMostDevices>, 2> all;
  return all[device.type() == kPaper ? 1 : 0].at(device.index());
}

void make_current(Device device) { current(device.type()) = device.index(); }

// What it registers is never taken back, since tensors may outlive any object.
void install(DeviceType type, Copy copy, torch::CppFunction (*fallback)()) {
  const c10::impl::DeviceGuardImplRegistrar registrar(type, new Guard(type));
  c10::SetAllocator(type, new Allocator(type));

  using torch::Library;
  (new Library(Library::IMPL, "_", key_of(type), __FILE__, __LINE__))->fallback(fallback());
  auto& aten = *new Library(Library::IMPL, "aten", key_of(type), __FILE__, __LINE__);
  aten.impl("empty.memory_format", empty);
  aten.impl("empty_strided", empty_strided);
  aten.impl("resize_", resize);
  aten.impl("_copy_from", copy);
  aten.impl("_copy_from_and_resize", copy_from_and_resize);
  aten.impl("as_strided", at::native::as_strided_tensorimpl);
  aten.impl("view", at::native::view);
  aten.impl("_reshape_alias", at::native::_reshape_alias);
  // One kernel, as on a GPU. LibTorch's stand-in for other back ends keeps more for backward.
  aten.impl("native_layer_norm", fallback());
  // LibTorch has no stand-in for these.
  aten.impl("convolution", fallback());
  aten.impl("convolution_backward", fallback());
}

Device common_device(const c10::OperatorHandle& op, const torch::jit::Stack& stack,
                     DeviceType type) {
  // As on a GPU, indices may be on the host.
  static const std::set<std::string> kIndexing{"aten::index", "aten::_index_put_impl_"};
  const bool indexes = kIndexing.contains(op.schema().name());
  std::optional<Device> common;
  for (const c10::IValue& argument : arguments(op, stack)) {
    for (const c10::IValue& item :
         argument.isList() ? argument.toListRef() : c10::ArrayRef(argument)) {
      if (!item.isTensor() || !item.toTensor().defined()) continue;
      const at::Tensor& tensor = item.toTensor();
      if (tensor.is_cpu() && (tensor.dim() == 0 || (indexes && argument.isList()))) continue;
      TORCH_CHECK(!common || *common == tensor.device(), op.operator_name(),
                  ": expected all tensors to be on the same device, but found ", *common, " and ",
                  tensor.device());
      common = tensor.device();
    }
  }
  return common.value_or(Device(type, current(type)));
}

bool works_in_place(const c10::OperatorHandle& op, const torch::jit::Stack& stack) {
  const c10::FunctionSchema& schema = op.schema();
  if (!schema.is_mutable() || !std::ranges::all_of(schema.returns(), is_written)) return false;
  const c10::ArrayRef<c10::IValue> given = arguments(op, stack);
  for (size_t i = 0; i < given.size(); ++i) {
    if (schema.arguments()[i].is_out() &&
        (!given[i].isTensor() || given[i].toTensor().numel() == 0))
      return false;
  }
  return true;
}

void return_written(const c10::OperatorHandle& op, torch::jit::Stack& stack) {
  const c10::FunctionSchema& schema = op.schema();
  const std::vector<c10::IValue> given = torch::jit::pop(stack, schema.arguments().size());
  for (size_t i = 0, left = schema.returns().size(); left > 0; ++i) {
    if (!is_written(schema.arguments()[i])) continue;
    stack.push_back(given[i]);
    --left;
  }
}

void run_on_host(const c10::OperatorHandle& op, torch::jit::Stack& stack, Device device) {
  at::native::cpu_fallback(op, &stack, /*error_on_views=*/true);
  // It leaves results where the first argument was, which may be a scalar on the host.
  for (size_t i = stack.size() - op.schema().returns().size(); i < stack.size(); ++i) {
    c10::IValue& result = stack[i];
    if (result.isTensor() && result.toTensor().defined()) result = result.toTensor().to(device);
  }
}

}  // namespace quadriga::counted_backend
