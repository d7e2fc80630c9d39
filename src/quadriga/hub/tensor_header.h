#pragma once

#include <c10/core/ScalarType.h>

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "quadriga/base/files.h"

// The header of a safetensors file: its length in 8 bytes, then a JSON object with the type, shape
// and byte range of each tensor. The ranges cover the rest of the file exactly.
namespace quadriga {

struct StoredTensor {
  c10::ScalarType type;
  std::vector<int64_t> shape;
  int64_t offset = 0;            // from the start of the file
  int64_t bytes = 0;             // from its first element to the end of its last
  std::vector<int64_t> strides;  // in elements; empty if it is contiguous, as in safetensors
};

// Every tensor returned lies inside the file. Any damage is a UserError that names `path`.
std::map<std::string, StoredTensor> read_tensor_header(const File& file, const fs::path& path);

// The bytes that start a file. Here offsets count from the end of the header.
std::string encode_tensor_header(const std::map<std::string, StoredTensor>& tensors);

// The format's name for a type, such as "F32".
std::string_view stored_type_name(c10::ScalarType type);

// "[30522, 768]"
std::string shape_text(std::span<const int64_t> shape);

}  // namespace quadriga
