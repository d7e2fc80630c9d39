#include "cli/launch.h"

#include <unistd.h>

#include <iostream>
#include <sstream>

#include "quadriga/base/command_line.h"
#include "quadriga/base/environment.h"
#include "quadriga/base/error.h"
#include "quadriga/base/files.h"
#include "quadriga/base/strings.h"
#include "quadriga/base/threads.h"
#include "quadriga/device/devices.h"
#include "quadriga/parallel/launcher.h"

namespace quadriga {
namespace {

constexpr const char* kUsage = R"(quadriga launch [flags] PROGRAM [its arguments]

Starts copies of a program with torchrun's variables (RANK, LOCAL_RANK, WORLD_SIZE, MASTER_ADDR,
MASTER_PORT, ...), ends them all if one fails, and passes stop signals on.

)";

bool can_run(const std::string& program) {
  const auto is_program = [](const fs::path& path) {
    return access(path.c_str(), X_OK) == 0 && !fs::is_directory(path);
  };
  if (program.contains('/')) return is_program(program);
  std::istringstream folders(variable("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (is_program(fs::path(folder) / program)) return true;
  }
  return false;
}

}  // namespace

std::optional<Failure> launch_program(const std::vector<std::string>& arguments) {
  std::optional<int64_t> copies;
  LaunchOptions options;
  OptionSet set;
  set.add("nproc_per_node", &copies, "Copies on this machine. Default: one for each GPU, or one.")
      .at_least(1)
      .at_most(4096);
  options.declare(set);

  // Each flag takes one value, so the first word that is neither is the program.
  auto word = arguments.begin();
  for (; word < arguments.end() && word->starts_with('-') && *word != "--"; ++word) {
    if (*word == "--help" || *word == "-h") {
      std::cout << kUsage << help_text(set);
      return std::nullopt;
    }
    if (!word->contains('=') && word + 1 < arguments.end()) ++word;
  }
  parse_command_line({arguments.begin(), word}, set);
  if (word < arguments.end() && *word == "--") ++word;
  if (word == arguments.end() || !can_run(*word)) {
    throw UserError(cat("launch: expected a program, found ",
                        word == arguments.end() ? "none" : quote(*word) + ", which cannot be run"),
                    "Name a script after its interpreter: quadriga launch python train.py.");
  }

  const auto workers = static_cast<int>(copies ? *copies : std::ssize(choose_devices({})));
  setenv("OMP_NUM_THREADS", cat(std::max(usable_cores() / workers, 1)).c_str(), 0);
  return launch({word, arguments.end()}, workers, options);
}

}  // namespace quadriga
