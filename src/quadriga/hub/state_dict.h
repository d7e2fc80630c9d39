#pragma once

#include <functional>
#include <map>
#include <string>

#include "quadriga/hub/pickle.h"
#include "quadriga/hub/tensor_header.h"

namespace quadriga {

// Where the values of one storage lie in a file.
struct StorageRange {
  int64_t offset = 0;
  int64_t bytes = 0;
};

// The pickle in which torch.save describes a dict of tensors. Each tensor is a view of a storage,
// which the pickle names by a key. Faults are Damage, or a UserError that names `path`.
class StateDict {
 public:
  using Locate = std::function<StorageRange(const std::string& key)>;

  // Leaves `input` just past the pickle's end.
  StateDict(ByteReader& input, const fs::path& path);

  // For each storage's key, the bytes of one element.
  std::map<std::string, int64_t> element_sizes() const;

  // Every tensor returned lies inside its storage. Plain numbers and strings are passed over.
  std::map<std::string, StoredTensor> tensors(const Locate& locate) const;

 private:
  std::string path_;
  pickle::Document pickle_;
};

}  // namespace quadriga
