// The quadriga command. The same program is the launcher and, started again, each of its workers.

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <iostream>

#include "cli/help.h"
#include "cli/inventory.h"
#include "cli/launch.h"
#include "cli/worker.h"
#include "quadriga/base/command_line.h"
#include "quadriga/base/environment.h"
#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/parallel/launcher.h"
#include "quadriga/train/planning.h"
#include "quadriga/train/preparation.h"
#include "quadriga/train/python_process.h"
#include "quadriga/train/run.h"

namespace quadriga {
namespace {

using Arguments = std::vector<std::string>;

// Set for the workers of a launcher that has read the same arguments.
constexpr const char* kCopyVariable = "QUADRIGA_WORKER";

// torch_xla lives in Python, where the package runs the same command.
[[noreturn]] void become_python(Arguments arguments) {
  const std::string interpreter = python_interpreter();
  const std::string remedy =
      "Name one that has Quadriga and torch_xla in QUADRIGA_PYTHON, as docs/tpu.md says.";
  const std::string start =
      cat("import sys\ntry: from quadriga._hosted import main\n"
          "except ImportError as error: print(f'error: XLA needs Python, and in {sys.executable}: "
          "{error}\\n  ",
          remedy, "', file=sys.stderr); sys.exit(2)\nmain()");
  arguments.insert(arguments.begin(), {interpreter, "-P", "-c", start});
  std::vector<char*> words;
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  execvp(words.front(), words.data());
  throw UserError(
      cat("XLA needs Python, and ", interpreter, " cannot be run: ", std::strerror(errno)), remedy);
}

std::optional<Failure> run_command(Arguments arguments) {
  DeclaredOptions command(command_named(arguments.front()));
  parse_command_line({arguments.begin() + 1, arguments.end()}, command.set,
                     DeclaredOptions(Command::kTrain).set);
  RunOptions& options = command.values;
  options.settle(command.set);
  if (options.devices.asks_for_xla()) become_python(std::move(arguments));
  log::set_plain(options.disable_tqdm);
  if (options.only_plans) {
    const auto prepare = [&](const Team& team) { return prepare_job(options, command.set, team); };
    std::cout << plan_text(prepare, options, options.json);
    return std::nullopt;
  }
  if (const std::optional<Rank> rank = Rank::from_environment(options.launch)) {
    work_as_rank(*rank, command);
  }

  log::set_muted(false);
  const std::vector<DeviceInfo> devices = choose_devices(options.devices);
  if (devices.size() > 1 || options.launch.nnodes > 1 || options.launch.max_restarts > 0) {
    arguments.insert(arguments.begin(), fs::read_symlink("/proc/self/exe"));
    setenv(kCopyVariable, "1", 1);
    return launch(arguments, static_cast<int>(devices.size()), options.launch);
  }
  Team team = Team::alone(options.devices, devices.front());
  run(options, command.set, team);
  return std::nullopt;
}

std::optional<Failure> dispatch(Arguments arguments) {
  // torch.distributed.launch puts --local-rank=N in front. The rank is in the environment too.
  if (!arguments.empty() && arguments[0].starts_with("--local")) arguments.erase(arguments.begin());
  if (!arguments.empty() && arguments[0] == "launch") {
    return launch_program({arguments.begin() + 1, arguments.end()});
  }
  if (const std::optional<std::string> text = requested_text(arguments)) {
    std::cout << *text;
  } else if (arguments[0] == "devices") {
    if (arguments.size() > 1) {
      throw UserError("devices: expected no arguments, found " + quote(arguments[1]),
                      "Leave them out.");
    }
    print_devices();
  } else {
    // One process of a run comments on the options.
    log::set_muted(!variable(kCopyVariable).empty() || number_variable("RANK").value_or(0) > 0);
    return run_command(arguments);
  }
  return std::nullopt;
}

// A file that took the number of a closed standard stream would get the log written into it.
void fill_closed_streams() {
  int descriptor = -1;
  do {
    descriptor = open("/dev/null", O_RDWR);
  } while (descriptor >= 0 && descriptor <= STDERR_FILENO);
  close(descriptor);
}

}  // namespace
}  // namespace quadriga

int main(int count, char** words) {
  using namespace quadriga;
  fill_closed_streams();
  try {
    exit_with(dispatch({words + 1, words + count}));
  } catch (const std::exception& error) {
    exit_with(failure_from(error));
  }
}
