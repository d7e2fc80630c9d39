// damage_probe FILE...: reads every tensor of each file as F32, and prints a line for each: "read",
// or the cause of its UserError. Any other failure ends the program.
#include <ATen/ops/empty.h>

#include <iostream>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/hub/safetensors.h"

int main(int argc, char** argv) {
  using namespace quadriga;
  for (int i = 1; i < argc; ++i) {
    try {
      TensorFiles files;
      files.add_file(argv[i]);
      for (const std::string& name : files.names()) {
        files.read_into(name, at::empty(files.shape(name)));
      }
      std::cout << "read\n";
    } catch (const UserError& error) {
      std::cout << first_line(error.what()) << "\n";
    }
  }
}
