#include "quadriga/device/paper.h"

#include <ATen/ExpandUtils.h>
#include <ATen/native/ConvUtils.h>
#include <ATen/ops/empty_like.h>
#include <c10/util/ScopeExit.h>

#include <mutex>

#include "quadriga/device/counted_backend.h"

namespace quadriga {
namespace {

using namespace counted_backend;
using Arguments = c10::ArrayRef<c10::IValue>;
using Results = std::vector<at::Tensor>;

thread_local std::vector<c10::DeviceType> kinds_in_use;
thread_local bool in_fallback = false;

at::Tensor copy_from(const at::Tensor& /*from*/, const at::Tensor& to, bool /*non_blocking*/) {
  if (!to.is_cpu()) return to;
  if (!in_fallback) throw Paper::NoValues();
  return to.zero_();
}

at::Tensor like(const c10::IValue& argument) {
  if (argument.isNone() || !argument.toTensor().defined()) return {};
  return at::empty_like(argument.toTensor(), {}, at::MemoryFormat::Contiguous);
}

// Attention's output, and for each query and head its log of sums. The rest is next to nothing.
Results attention_forward(Arguments given) {
  const at::Tensor& queries = given[0].toTensor();
  return {like(given[0]), queries.new_empty({queries.numel() / queries.size(-1)}, at::kFloat)};
}

Results attention_backward(Arguments given) {
  const at::Tensor fp32_sums = at::empty_like(given[1].toTensor(), at::kFloat);
  return {like(given[1]), like(given[2]), like(given[3])};
}

// The arguments: input, weight, bias, stride, padding, dilation, and whether it is transposed.
Results convolution(Arguments given) {
  TORCH_CHECK(!given[6].toBool(), "a transposed convolution cannot be planned");
  const at::Tensor& x = given[0].toTensor();
  return {x.new_empty(at::native::conv_output_size(x.sizes(), given[1].toTensor().sizes(),
                                                   given[4].toIntVector(), given[3].toIntVector(),
                                                   given[5].toIntVector()))};
}

// The last argument says which are wanted, of the gradients of input, weight and bias.
Results convolution_backward(Arguments given) {
  const c10::List<bool> wanted = given.back().toBoolList();
  const at::Tensor& dy = given[0].toTensor();
  return {wanted[0] ? like(given[1]) : at::Tensor(), wanted[1] ? like(given[2]) : at::Tensor(),
          wanted[2] ? dy.new_empty({dy.size(1)}) : at::Tensor()};
}

// The results of operators that would be slow on the host, or that it lacks. Most others need no
// line here, since LibTorch makes their results before it asks a back end to fill them.
const std::map<std::string, Results (*)(Arguments)> kShapes{
    {"aten::index_select",
     [](Arguments given) -> Results {
       std::vector<int64_t> shape = given[0].toTensor().sizes().vec();
       shape.at(given[1].toInt()) = given[2].toTensor().numel();
       return {given[0].toTensor().new_empty(shape)};
     }},
    {"aten::relu", [](Arguments given) -> Results { return {like(given[0])}; }},
    {"aten::native_layer_norm",
     [](Arguments given) -> Results {
       const at::Tensor& x = given[0].toTensor();
       return {like(x), x.new_empty({x.size(0), 1}), x.new_empty({x.size(0), 1})};
     }},
    {"aten::native_layer_norm_backward",
     [](Arguments given) -> Results { return {like(given[1]), like(given[5]), like(given[6])}; }},
    {"aten::convolution", convolution},
    {"aten::convolution_backward", convolution_backward},
    {"aten::_flash_attention_forward", attention_forward},
    {"aten::_efficient_attention_forward", attention_forward},
    {"aten::_flash_attention_backward", attention_backward},
    {"aten::_efficient_attention_backward", attention_backward},
};

// The few pointwise operators that size their own result, which comes last.
void broadcast_result(Arguments given) {
  at::DimVector shape;
  for (const c10::IValue& input : given.slice(0, given.size() - 1)) {
    if (input.isTensor()) shape = at::infer_size_dimvector(shape, input.toTensor().sizes());
  }
  given.back().toTensor().resize_(shape);
}

void fallback(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  if (op.hasTag(at::Tag::pointwise) && schema.arguments().back().is_out()) {
    broadcast_result(torch::jit::last(*stack, schema.arguments().size()));
  }
  if (works_in_place(op, *stack)) return return_written(op, *stack);
  const auto rule = kShapes.find(schema.name());
  if (rule == kShapes.end() || schema.is_mutable()) {
    if (op.hasTag(at::Tag::data_dependent_output)) throw Paper::NoValues();
    const auto restore = c10::make_scope_exit(
        [earlier = std::exchange(in_fallback, true)] { in_fallback = earlier; });
    return run_on_host(op, *stack, common_device(op, *stack, kPaper));
  }
  const Results results = rule->second(torch::jit::pop(*stack, schema.arguments().size()));
  for (size_t i = 0; i < schema.returns().size(); ++i) {
    if (schema.returns()[i].type()->kind() != c10::TypeKind::TensorType) {
      stack->emplace_back(1);
    } else {
      stack->emplace_back(i < results.size() ? results[i] : results[0].new_empty({0}));
    }
  }
}

}  // namespace

Paper::Paper(const std::vector<c10::DeviceType>& kinds) {
  static std::once_flag once;
  std::call_once(once, [] {
    install(kPaper, copy_from, torch::CppFunction::makeFromBoxedFunction<fallback>);
  });
  for (size_t index = 0; index < kinds.size(); ++index) {
    Ledger& memory = ledger(device(index));
    memory.size = INT64_MAX;
    memory.peak = earlier_.emplace_back(memory.used);
  }
  kinds_in_use = kinds;
}

Paper::~Paper() { kinds_in_use.clear(); }

c10::Device Paper::device(size_t index) { return {kPaper, static_cast<c10::DeviceIndex>(index)}; }

MemoryUse Paper::memory(size_t index) const {
  const Ledger& memory = ledger(device(index));
  return {memory.used - earlier_[index], memory.peak - earlier_[index]};
}

bool Paper::is_in_use() { return !kinds_in_use.empty(); }

bool Paper::has(c10::Device device) { return device.type() == kPaper; }

c10::DeviceType acts_as(const at::Tensor& tensor) {
  const c10::Device device = tensor.device();
  return Paper::has(device) ? kinds_in_use.at(device.index()) : device.type();
}

}  // namespace quadriga
