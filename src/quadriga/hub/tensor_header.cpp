#include "quadriga/hub/tensor_header.h"

#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "quadriga/base/error.h"
#include "quadriga/base/json.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

using c10::ScalarType;
using Tensors = std::map<std::string, StoredTensor>;

constexpr int64_t kLengthBytes = sizeof(uint64_t);
constexpr uint64_t kLongestHeader = 100'000'000;  // the format's own limit
constexpr const char* kMetadataKey = "__metadata__";

using NamedType = std::pair<std::string_view, ScalarType>;
constexpr auto kTypes = std::to_array<NamedType>({{"F64", ScalarType::Double},
                                                  {"F32", ScalarType::Float},
                                                  {"F16", ScalarType::Half},
                                                  {"BF16", ScalarType::BFloat16},
                                                  {"F8_E4M3", ScalarType::Float8_e4m3fn},
                                                  {"F8_E5M2", ScalarType::Float8_e5m2},
                                                  {"I64", ScalarType::Long},
                                                  {"I32", ScalarType::Int},
                                                  {"I16", ScalarType::Short},
                                                  {"I8", ScalarType::Char},
                                                  {"U64", ScalarType::UInt64},
                                                  {"U32", ScalarType::UInt32},
                                                  {"U16", ScalarType::UInt16},
                                                  {"U8", ScalarType::Byte},
                                                  {"BOOL", ScalarType::Bool}});

class HeaderReader {
 public:
  HeaderReader(const File& file, const fs::path& path) : file_(file), path_(path.string()) {}

  Tensors read() {
    const std::string text = read_text();
    Tensors tensors = parse(text);
    const int64_t start = kLengthBytes + std::ssize(text);
    check_ranges(tensors, file_.size() - start);
    for (auto& [name, tensor] : tensors) tensor.offset += start;
    return tensors;
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw UserError(cat(path_, ": ", cause),
                    "The file is damaged, or is not safetensors. Download or save it again.");
  }

  std::string read_bytes(int64_t offset, size_t count) const {
    std::string bytes(count, '\0');
    file_.read_at(offset, bytes.data(), count);
    return bytes;
  }

  std::string read_text() const {
    const int64_t size = file_.size();
    if (size < kLengthBytes) fail(cat("the file has only ", counted(size, "byte")));
    uint64_t length = 0;
    file_.read_at(0, &length, sizeof length);
    if (length > kLongestHeader || std::cmp_greater(length, size - kLengthBytes)) {
      fail(cat("the header claims ", length, " bytes; the file has ", size, ", and the limit is ",
               kLongestHeader));
    }
    return read_bytes(kLengthBytes, length);
  }

  // Each entry is converted and dropped as it ends, so that no tree of the whole header is built.
  Tensors parse(const std::string& text) const {
    using Event = Json::parse_event_t;
    Tensors tensors;
    std::string name;
    const auto on_event = [&](int depth, Event event, const Json& value) {
      // The header is at depth 0, its entries at 1, and their lists at 2.
      if ((event == Event::object_start && depth > 1) ||
          (event == Event::array_start && depth > 2)) {
        fail("the header is nested too deeply");
      }
      if (depth == 0 && (event == Event::array_start || event == Event::value)) {
        fail("the header is not a JSON object");
      }
      if (depth != 1 || event == Event::object_start || event == Event::array_start) return true;
      if (event == Event::key) {
        name = value.get<std::string>();
        return true;
      }
      if (name != kMetadataKey && !tensors.emplace(name, parse_entry(name, value)).second) {
        fail(cat("tensor ", quote(name), " appears twice"));
      }
      return false;
    };
    if (Json::parse(text, on_event, /*allow_exceptions=*/false).is_discarded()) {
      fail("the header is not valid JSON");
    }
    return tensors;
  }

  StoredTensor parse_entry(const std::string& name, const Json& entry) const {
    const std::string subject = cat("tensor ", quote(name));
    const auto counts = [&](const char* key) {
      const auto is_count = [](const Json& value) {
        return value.is_number_unsigned() && std::in_range<int64_t>(value.get<uint64_t>());
      };
      const auto list = entry.find(key);
      if (list == entry.end() || !list->is_array() || !std::ranges::all_of(*list, is_count)) {
        fail(cat(subject, ": expected a list of whole numbers for ", quote(key)));
      }
      return list->get<std::vector<int64_t>>();
    };
    if (!entry.contains("dtype") || !entry.at("dtype").is_string()) {
      fail(cat(subject, " has no \"dtype\""));
    }
    const auto type_name = entry.at("dtype").get<std::string>();
    const auto* type = std::ranges::find(kTypes, type_name, &NamedType::first);
    if (type == kTypes.end()) {
      throw UserError(cat(path_, ": ", subject, " has the unsupported type ", quote(type_name)),
                      "Use a checkpoint in F32, F16 or BF16.");
    }

    StoredTensor tensor{.type = type->second, .shape = counts("shape")};
    tensor.bytes = static_cast<int64_t>(c10::elementSize(tensor.type));
    for (const int64_t extent : tensor.shape) {
      if (__builtin_mul_overflow(tensor.bytes, extent, &tensor.bytes)) {
        fail(cat(subject, " has an impossibly large shape"));
      }
    }
    const std::vector<int64_t> range = counts("data_offsets");
    if (range.size() != 2 || range[1] - range[0] != tensor.bytes) {
      fail(cat(subject, ": ", type_name, " ", shape_text(tensor.shape), " takes ",
               counted(tensor.bytes, "byte"), ", but its offsets are ", shape_text(range)));
    }
    tensor.offset = range[0];
    return tensor;
  }

  void check_ranges(const Tensors& tensors, int64_t data_bytes) const {
    std::vector<std::tuple<int64_t, int64_t, std::string_view>> ranges;
    ranges.reserve(tensors.size());
    for (const auto& [name, tensor] : tensors) {
      ranges.emplace_back(tensor.offset, tensor.bytes, name);
    }
    std::ranges::sort(ranges);
    int64_t end = 0;
    for (const auto& [offset, bytes, name] : ranges) {
      if (offset != end) {
        fail(cat("tensor ", quote(name), offset < end ? " overlaps another" : " follows a gap"));
      }
      end += bytes;
    }
    if (end != data_bytes) {
      fail(cat(end > data_bytes ? "the file is cut short" : "the file is too long", ": expected ",
               counted(end, "byte"), " of values, found ", counted(data_bytes, "byte")));
    }
  }

  const File& file_;
  std::string path_;
};

}  // namespace

Tensors read_tensor_header(const File& file, const fs::path& path) {
  return HeaderReader(file, path).read();
}

std::string encode_tensor_header(const Tensors& tensors) {
  Json header = {{kMetadataKey, {{"format", "pt"}}}};
  for (const auto& [name, tensor] : tensors) {
    header[name] = {{"dtype", stored_type_name(tensor.type)},
                    {"shape", tensor.shape},
                    {"data_offsets", {tensor.offset, tensor.offset + tensor.bytes}}};
  }
  std::string text = header.dump();
  while (text.size() % kLengthBytes != 0) text += ' ';  // aligns the values, for readers that map
  const auto length = std::bit_cast<std::array<char, kLengthBytes>>(uint64_t{text.size()});
  return text.insert(0, length.data(), length.size());
}

std::string_view stored_type_name(ScalarType type) {
  const auto* found = std::ranges::find(kTypes, type, &NamedType::second);
  if (found == kTypes.end()) throw std::invalid_argument(cat("safetensors has no type for ", type));
  return found->first;
}

std::string shape_text(std::span<const int64_t> shape) {
  std::vector<std::string> extents;
  for (const int64_t extent : shape) extents.push_back(std::to_string(extent));
  return cat("[", join_some(extents), "]");
}

}  // namespace quadriga
