// The simulated devices as a LibTorch back end. Their memory is the host's, and their operators are
// the CPU's.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/autocast_mode.h>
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

constexpr c10::DispatchKey kAutocast = c10::DispatchKey::AutocastPrivateUse1;

std::atomic<int64_t> waits = 0;
thread_local bool in_fallback = false;

struct Hooks final : at::PrivateUse1HooksInterface {
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex index) const override {
    return ledger({kSim, index}).size > 0;
  }
  c10::Allocator* getPinnedMemoryAllocator() const override { return c10::GetCPUAllocator(); }
  const at::Generator& getDefaultGenerator(c10::DeviceIndex /*index*/) const override {
    return at::detail::getDefaultCPUGenerator();
  }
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
  // It writes to its running statistics, though its schema does not say so.
  const bool is_batch_norm = op.schema().name() == "aten::native_batch_norm";
  if (!works_in_place(op, *stack) && !is_batch_norm) return run_on_host(op, *stack, device);
  torch::jit::Stack on_host;
  for (const c10::IValue& argument : torch::jit::last(*stack, op.schema().arguments().size())) {
    on_host.push_back(seen_from_host(argument));
  }
  // LibTorch 2.11 drops the arguments before it copies those that an operator returns in a tuple.
  const torch::jit::Stack alive = on_host;
  is_narrow_product(op, on_host) ? run_in_fp32(op, on_host) : op.redispatchBoxed(kOnHost, &on_host);
  if (!is_batch_norm) return return_written(op, *stack);
  torch::jit::drop(*stack, op.schema().arguments().size());
  for (const c10::IValue& result : on_host) stack->emplace_back(result.toTensor().to(device));
}

// As a GPU's autocast does, for the operators that matter most.
template <bool kIsProduct>
void autocast(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard once(kAutocast);
  const at::ScalarType type = kIsProduct ? at::autocast::get_autocast_dtype(kSim) : at::kFloat;
  for (size_t i = stack->size() - op.schema().arguments().size(); i < stack->size(); ++i) {
    c10::IValue& argument = (*stack)[i];
    if (!argument.isTensor() || !argument.toTensor().defined()) continue;
    if (argument.toTensor().is_floating_point()) argument = argument.toTensor().to(type);
  }
  op.callBoxed(stack);
}

// What a user's own module needs besides.
void install_for_modules() {
  using torch::CppFunction;
  using torch::Library;
  const auto library = [](const char* space, c10::DispatchKey key) -> Library& {
    return *new Library(Library::IMPL, space, key, __FILE__, __LINE__);
  };
  // So that a parameter can move here and back, and stay the same object.
  library("aten", c10::DispatchKey::PrivateUse1)
      .impl("_has_compatible_shallow_copy_type",
            [](const at::Tensor& /*self*/, const at::Tensor& /*from*/) { return true; });
  library("_", kAutocast).fallback(CppFunction::makeFallthrough());
  Library& aten = library("aten", kAutocast);
  for (const char* name :
       {"mm", "bmm", "addmm", "matmul", "linear", "scaled_dot_product_attention"}) {
    aten.impl(name, CppFunction::makeFromBoxedFunction<autocast<true>>());
  }
  for (const char* name : {"layer_norm", "softmax.int", "log_softmax.int", "logsumexp",
                           "cross_entropy_loss", "mse_loss", "binary_cross_entropy_with_logits"}) {
    aten.impl(name, CppFunction::makeFromBoxedFunction<autocast<false>>());
  }
}

}  // namespace

void open(const DeviceInfo& device) {
  static std::once_flag once;
  std::call_once(once, [] {
    c10::register_privateuse1_backend("sim");
    static Hooks hooks;
    at::RegisterPrivateUse1HooksInterface(&hooks);
    install(kSim, copy_from, torch::CppFunction::makeFromBoxedFunction<fallback>);
    install_for_modules();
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
