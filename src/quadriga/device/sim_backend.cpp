// The simulated devices as a LibTorch back end. Their memory is the host's, and their operators are
// the CPU's.

#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/CPUAllocator.h>
#include <c10/util/ScopeExit.h>

#include <mutex>
#include <set>

#include "quadriga/device/counted_backend.h"
#include "quadriga/device/sim.h"

namespace quadriga::sim {
namespace {

using namespace counted_backend;

constexpr c10::DispatchKeySet kOnHost(c10::DispatchKey::CPU);

std::atomic<int64_t> waits = 0;
thread_local bool in_fallback = false;

struct Hooks final : at::PrivateUse1HooksInterface {
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex index) const override {
    return ledger({kSim, index}).size > 0;
  }
  c10::Allocator* getPinnedMemoryAllocator() const override { return c10::GetCPUAllocator(); }
};

at::Tensor seen_from_host(const at::Tensor& tensor) {
  if (!tensor.defined() || tensor.is_cpu()) return tensor;
  return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.scalar_type());
}

c10::IValue seen_from_host(const c10::IValue& argument) {
  if (argument.isTensor()) return seen_from_host(argument.toTensor());
  if (!argument.isList()) return argument;
  c10::impl::GenericList list(argument.toList().elementType());
  for (const c10::IValue& item : argument.toListRef()) list.push_back(seen_from_host(item));
  return list;
}

at::Tensor copy_from(const at::Tensor& from, const at::Tensor& to, bool non_blocking) {
  if (!in_fallback && (to.is_cpu() || (from.is_cpu() && !non_blocking))) ++waits;
  if (to.numel() > 0) seen_from_host(to).copy_(seen_from_host(from));
  return to;
}

// The CPU's own 16-bit products are many times slower than fp32, in which a GPU sums them anyway.
bool is_narrow_product(const c10::OperatorHandle& op, const torch::jit::Stack& arguments) {
  static const std::set<std::string> kProducts{"aten::mm", "aten::bmm", "aten::addmm"};
  return kProducts.contains(op.schema().name()) && arguments[0].toTensor().element_size() == 2;
}

void run_in_fp32(const c10::OperatorHandle& op, torch::jit::Stack& arguments) {
  const at::Tensor result = arguments.back().toTensor();
  for (c10::IValue& argument : arguments) {
    if (argument.isTensor()) argument = argument.toTensor().to(at::kFloat);
  }
  op.redispatchBoxed(kOnHost, &arguments);
  result.copy_(arguments.back().toTensor());
}

void fallback(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::Device device = common_device(op, *stack, kSim);
  if (op.hasTag(at::Tag::data_dependent_output) || op.hasTag(at::Tag::dynamic_output_shape))
    ++waits;
  const auto restore =
      c10::make_scope_exit([earlier = std::exchange(in_fallback, true)] { in_fallback = earlier; });
  if (!works_in_place(op, *stack)) return run_on_host(op, *stack, device);
  torch::jit::Stack on_host;
  for (const c10::IValue& argument : torch::jit::last(*stack, op.schema().arguments().size())) {
    on_host.push_back(seen_from_host(argument));
  }
  is_narrow_product(op, on_host) ? run_in_fp32(op, on_host) : op.redispatchBoxed(kOnHost, &on_host);
  return_written(op, *stack);
}

}  // namespace

void open(const DeviceInfo& device) {
  static std::once_flag once;
  std::call_once(once, [] {
    c10::register_privateuse1_backend("sim");
    static Hooks hooks;
    at::RegisterPrivateUse1HooksInterface(&hooks);
    install(kSim, copy_from, torch::CppFunction::makeFromBoxedFunction<fallback>);
  });
  make_current(device.device);
  ledger(device.device).size = device.usable_memory();
}

MemoryUse memory_use(c10::Device device) { return {ledger(device).used, ledger(device).peak}; }

bool set_fault(c10::Device device, int64_t allocations) {
  return ledger(device).until_fault.exchange(allocations) >= 0;
}

int64_t host_waits() { return waits; }

}  // namespace quadriga::sim
