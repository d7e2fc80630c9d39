// safetensors_probe FOLDER OUTPUT: reads every tensor of a model, and saves them all as one file.
// A tensor's name starts with the type to read it as, such as "F32.anything"; else it is F32.
#include <ATen/ops/empty.h>

#include <iostream>

#include "quadriga/base/error.h"
#include "tests/support/named_tensors.h"

namespace {

at::ScalarType type_for(const std::string& name) {
  for (const at::ScalarType type : {at::kDouble, at::kHalf, at::kBFloat16, at::kLong, at::kInt,
                                    at::kShort, at::kChar, at::kByte, at::kBool}) {
    if (name.substr(0, name.find('.')) == quadriga::stored_type_name(type)) return type;
  }
  return at::kFloat;
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace quadriga;
  if (argc != 3) throw std::invalid_argument("usage: safetensors_probe FOLDER OUTPUT");
  const TensorFiles files = TensorFiles::open_model(argv[1]);
  NamedTensors tensors;
  for (const std::string& name : files.names()) {
    tensors.emplace_back(name, at::empty(files.shape(name), type_for(name)));
    files.read_into(name, tensors.back().second);
  }
  save_safetensors(argv[2], tensors);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << "\n";
  return dynamic_cast<const quadriga::UserError*>(&error) != nullptr ? 2 : 1;
}
