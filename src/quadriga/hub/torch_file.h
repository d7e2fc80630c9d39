#pragma once

#include <map>
#include <string>

#include "quadriga/hub/tensor_header.h"

namespace quadriga {

// The tensors of a state dict that torch.save wrote, in its zip format or the one before it. No
// code is run, and no value is read. Every tensor returned lies inside the file. Any damage is a
// UserError that names `path`.
std::map<std::string, StoredTensor> read_torch_file(const File& file, const fs::path& path);

}  // namespace quadriga
