#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "quadriga/base/files.h"
#include "quadriga/hub/tensor_header.h"

namespace quadriga {

// A tensor that need not exist until the file gets to it.
struct LazyTensor {
  std::string name;
  std::vector<int64_t> shape;
  at::ScalarType type;
  std::function<at::Tensor()> values;
};
using LazyTensors = std::vector<LazyTensor>;

// Writes from the tensors' own memory. One that is strided or on a device is copied, in parts.
void save_safetensors(const fs::path& path, LazyTensors tensors);

// The tensors of one or more files. A file's list of tensors is checked whole when it is added;
// values stay on disk until they are read. Damage and unknown names are UserErrors.
class TensorFiles {
 public:
  // A model folder's weights file, or the shards that its index names. Safetensors come first.
  static TensorFiles open_model(const fs::path& folder);

  // A name that ends in .bin is a state dict from torch.save; any other is safetensors.
  void add_file(const fs::path& path);

  std::vector<fs::path> paths() const;
  std::string location() const;            // the paths in short, for a message
  std::vector<std::string> names() const;  // sorted
  bool contains(const std::string& name) const { return tensors_.contains(name); }
  const std::vector<int64_t>& shape(const std::string& name) const;
  // As torch.save stores a tied weight.
  bool share_bytes(const std::string& name, const std::string& other) const;

  // Fills `destination`, which must have the stored shape, outside autograd. A contiguous CPU
  // tensor of the stored type is read in place. F16, BF16, F32 and F64 convert to one another;
  // any other type must match.
  void read_into(const std::string& name, const at::Tensor& destination) const;

 private:
  struct Source {
    fs::path path;
    std::shared_ptr<const File> file;
  };
  struct Entry {
    size_t source;
    StoredTensor stored;
  };

  const Entry& find(const std::string& name) const;

  std::vector<Source> sources_;
  std::map<std::string, Entry> tensors_;
};

}  // namespace quadriga
