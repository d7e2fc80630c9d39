#include "quadriga/hub/state_dict.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

using c10::ScalarType;
using pickle::Object;
using enum Object::Kind;

constexpr size_t kMostDimensions = 64;
// A view may repeat its storage's values, as `expand` does, and so claim any size.
constexpr int64_t kMostRepeatedElements = 1 << 24;

// The arguments of all three start with the storage, the offset, the shape and the strides.
constexpr std::string_view kTensor1 = "torch._utils._rebuild_tensor";
constexpr std::string_view kTensor2 = "torch._utils._rebuild_tensor_v2";
constexpr std::string_view kTensor3 = "torch._utils._rebuild_tensor_v3";
// The first argument of these is a tensor.
constexpr std::string_view kParameter = "torch._utils._rebuild_parameter";
constexpr std::string_view kParameterWithState = "torch._utils._rebuild_parameter_with_state";

// The older types have a class of storage. A tensor of a newer one names its type itself.
using NamedType = std::pair<std::string_view, ScalarType>;
constexpr auto kTypes =
    std::to_array<NamedType>({{"torch.DoubleStorage", ScalarType::Double},
                              {"torch.FloatStorage", ScalarType::Float},
                              {"torch.HalfStorage", ScalarType::Half},
                              {"torch.BFloat16Storage", ScalarType::BFloat16},
                              {"torch.LongStorage", ScalarType::Long},
                              {"torch.IntStorage", ScalarType::Int},
                              {"torch.ShortStorage", ScalarType::Short},
                              {"torch.CharStorage", ScalarType::Char},
                              {"torch.ByteStorage", ScalarType::Byte},
                              {"torch.BoolStorage", ScalarType::Bool},
                              {"torch.storage.UntypedStorage", ScalarType::Byte},
                              {"torch.uint64", ScalarType::UInt64},
                              {"torch.uint32", ScalarType::UInt32},
                              {"torch.uint16", ScalarType::UInt16},
                              {"torch.float8_e4m3fn", ScalarType::Float8_e4m3fn},
                              {"torch.float8_e5m2", ScalarType::Float8_e5m2}});

std::optional<ScalarType> find_type(std::string_view name) {
  const auto* found = std::ranges::find(kTypes, name, &NamedType::first);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

bool makes_tensor(std::string_view name) {
  return name == kTensor1 || name == kTensor2 || name == kTensor3;
}

bool makes_parameter(std::string_view name) {
  return name == kParameter || name == kParameterWithState;
}

void check_global(const std::string& path, const std::string& name) {
  if (makes_tensor(name) || makes_parameter(name) || find_type(name)) return;
  throw UserError(
      cat(path, ": the pickle needs ", quote(name), ", which is no part of a plain state dict"),
      "A checkpoint's code is never run. If you trust the file, load it in Python and save the "
      "model with save_pretrained. If it is damaged, download it again.");
}

ScalarType type_of(const Object& global) {
  if (const std::optional<ScalarType> type = find_type(global.as(kGlobal).text)) return *type;
  throw Damage(cat("expected a type in the pickle, found ", quote(global.text)));
}

int64_t size_of(ScalarType type) { return static_cast<int64_t>(c10::elementSize(type)); }

struct Storage {
  ScalarType type;
  const std::string& key;
};

// The id is ("storage", class, key, device, elements), and before the zip format one more: None,
// unless the storage is a part of another, which is refused.
Storage storage_of(const Object& reference) {
  const Object& id = *reference.as(kPersistent).items.front();
  if (id.at(0).as(kText).text != "storage") throw Damage("the pickle refers to a non-storage");
  if (id.items.size() > 5) id.at(5).as(kNone);
  return {type_of(id.at(1)), id.at(2).as(kText).text};
}

int64_t count_of(const Object& object) {
  if (object.as(kInteger).integer < 0) throw Damage("a size, stride or offset is negative");
  return object.integer;
}

std::vector<int64_t> counts_of(const Object& sequence) {
  if (sequence.as(kSequence).items.size() > kMostDimensions) throw Damage("too many dimensions");
  std::vector<int64_t> counts;
  counts.reserve(sequence.items.size());
  for (const Object* item : sequence.items) counts.push_back(count_of(*item));
  return counts;
}

int64_t multiply_add(int64_t a, int64_t b, int64_t c) {
  int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result)) {
    throw Damage("its shape is impossibly large");
  }
  return result;
}

// Completes a tensor that has its type, shape and strides. It starts at element `first`.
void place(StoredTensor& tensor, int64_t first, const StorageRange& storage) {
  if (tensor.strides.size() != tensor.shape.size())
    throw Damage("its strides do not fit its shape");
  int64_t elements = 1;  // leaving out extents of 0
  int64_t reach = 1;     // from the first element to the last
  bool contiguous = true;
  for (size_t i = tensor.shape.size(); i-- > 0;) {
    if (tensor.shape[i] <= 1) continue;
    contiguous &= tensor.strides[i] == elements;
    elements = multiply_add(elements, tensor.shape[i], 0);
    reach = multiply_add(tensor.shape[i] - 1, tensor.strides[i], reach);
  }
  const int64_t size = size_of(tensor.type);
  const int64_t room = storage.bytes / size;
  const bool empty = std::ranges::contains(tensor.shape, 0);
  if (elements > std::max(room, kMostRepeatedElements) || (!empty && reach > room - first)) {
    throw Damage(cat(shape_text(tensor.shape), " from element ", first,
                     " does not fit its storage of ", counted(room, "element")));
  }
  if (contiguous || empty) tensor.strides.clear();
  tensor.offset = storage.offset + (empty ? 0 : first * size);
  tensor.bytes = empty ? 0 : reach * size;
}

StoredTensor tensor_of(const Object& value, const StateDict::Locate& locate) {
  const Object& call = makes_parameter(value.text) ? value.items.front()->at(0).as(kCall) : value;
  if (!makes_tensor(call.text)) throw Damage(cat("it is made by ", quote(call.text)));
  const Object& arguments = *call.items.front();
  const Storage storage = storage_of(arguments.at(0));
  // After the strides come requires_grad, the hooks, in version 3 the type, and at times flags.
  const bool names_type = call.text == kTensor3;
  const size_t flags = names_type ? 7 : 6;
  if (arguments.items.size() > flags && !arguments.at(flags).items.empty()) {
    throw Damage("it is marked as negated or conjugated");
  }
  StoredTensor tensor{.type = names_type ? type_of(arguments.at(6)) : storage.type,
                      .shape = counts_of(arguments.at(2)),
                      .strides = counts_of(arguments.at(3))};
  place(tensor, count_of(arguments.at(1)), locate(storage.key));
  return tensor;
}

}  // namespace

StateDict::StateDict(ByteReader& input, const fs::path& path)
    : path_(path.string()),
      pickle_(input, [&](const std::string& name) { check_global(path_, name); }) {}

std::map<std::string, int64_t> StateDict::element_sizes() const {
  std::map<std::string, int64_t> sizes;
  for (const Object& object : pickle_.objects()) {
    if (object.kind != kPersistent) continue;
    const Storage storage = storage_of(object);
    sizes.try_emplace(storage.key, size_of(storage.type));
  }
  return sizes;
}

std::map<std::string, StoredTensor> StateDict::tensors(const Locate& locate) const {
  const auto refuse = [&](const std::string& found) {
    return UserError(cat(path_, ": expected a dict from names to tensors, but ", found),
                     "Save the model's state_dict() alone, or use save_pretrained.");
  };
  const Object& dict = pickle_.root();
  if (dict.kind != kDict) throw refuse("it holds something else");
  std::map<std::string, StoredTensor> tensors;
  for (size_t i = 0; i < dict.items.size(); i += 2) {
    if (dict.items[i]->kind != kText) throw refuse("a key is not a string");
    const std::string& name = dict.items[i]->text;
    const Object& value = *dict.items[i + 1];
    if (value.is_scalar()) continue;
    if (value.kind != kCall) throw refuse(cat(quote(name), " is not a tensor"));
    try {
      if (!tensors.emplace(name, tensor_of(value, locate)).second) throw Damage("it appears twice");
    } catch (const Damage& damage) {
      throw Damage(cat("tensor ", quote(name), ": ", damage.what()));
    }
  }
  return tensors;
}

}  // namespace quadriga
