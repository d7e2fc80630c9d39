// bin/quadriga. It checks torch and then becomes quadriga-main, which is linked with LibTorch:
// under another LibTorch the loader would end that program, with a missing symbol, before it ran a
// line. python/quadriga/_command.py does the same in a wheel.

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>

#include "quadriga/build.h"

namespace {

namespace build = quadriga::build;
namespace fs = std::filesystem;

// From a line such as: __version__ = '2.9.1+cpu'
std::string torch_version() {
  std::ifstream file(fs::path(build::kTorchRoot) / "version.py");
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with("__version__")) continue;
    const size_t start = line.find_first_of("'\"") + 1;
    return line.substr(start, line.find_last_of("'\"") - start);
  }
  return "none";
}

// Beside this program in a build folder, and in lib/ once installed.
fs::path main_program() {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path beside = folder / "quadriga-main";
  return fs::exists(beside) ? beside : folder.parent_path() / "lib/quadriga/quadriga-main";
}

}  // namespace

int main(int /*count*/, char** words) {
  if (const std::string found = torch_version(); found != build::kTorchVersion) {
    std::cerr << "error: Quadriga was built for torch " << build::kTorchVersion << ", and found "
              << found << " in " << build::kTorchRoot
              << ". Build and install Quadriga again, or put that torch back.\n";
    return EXIT_FAILURE;
  }
  // First, so that no other LibTorch on the path takes the place of the one that was checked.
  std::string path = build::kTorchLibraries;
  if (const char* others = std::getenv("LD_LIBRARY_PATH"); others != nullptr && *others != '\0') {
    path.append(":").append(others);
  }
  setenv("LD_LIBRARY_PATH", path.c_str(), 1);

  const fs::path program = main_program();
  execv(program.c_str(), words);
  std::cerr << "error: cannot run " << program.string() << ": " << std::strerror(errno)
            << "\n  Build and install Quadriga again.\n";
  return EXIT_FAILURE;
}
