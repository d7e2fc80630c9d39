// The quadriga command. The same program is the launcher and, started again, each of its workers.

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include "cli/help.h"
#include "quadriga/base/command_line.h"
#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/parallel/launcher.h"
#include "quadriga/train/run.h"

namespace quadriga {
namespace {

constexpr int kUserErrorStatus = 2;

// Under such a launcher each rank would train the whole run by itself, into the same folder.
void refuse_other_launchers() {
  for (const char* variable : {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* size = std::getenv(variable);
    if (size == nullptr || std::strtol(size, nullptr, 10) <= 1) continue;
    throw UserError(
        cat(variable, " is ", size, ", but running under a launcher is not supported"),
        "Start quadriga once, by itself. It starts its own workers: --devices cpu,cpu.");
  }
}

// `workers` is the caller's so that it outlives an error: a worker that fails must be seen to exit
// before the others find its connections closed.
int run_command(const std::vector<std::string>& arguments,
                const std::optional<LaunchedWorker>& launched,
                std::unique_ptr<Communicator>& workers) {
  if (const std::optional<std::string> text = requested_text(arguments)) {
    std::cout << *text;
    return 0;
  }
  DeclaredOptions command(command_named(arguments.front()));
  parse_command_line({arguments.begin() + 1, arguments.end()}, command.set,
                     DeclaredOptions(Command::kTrain).set);
  RunOptions& options = command.values;
  options.settle();
  if (options.disable_tqdm) log::set_plain();
  refuse_other_launchers();

  const Devices devices = choose_devices(options.devices);
  const auto count = static_cast<int>(devices.of_worker.size());
  if (count > 1 && !launched) return launch_workers(arguments, count);

  prepare_host(count);
  if (launched) {
    workers = connect_gloo(launched->meeting_file(), launched->rank, count);
  } else {
    workers = std::make_unique<SoleWorker>();
  }
  log::set_muted(!workers->is_first());
  run(options, command.set.result_values(), devices, *workers);
  return 0;
}

// A file that took the number of a closed standard stream would get the log written into it.
void fill_closed_streams() {
  int descriptor = -1;
  do {
    descriptor = open("/dev/null", O_RDWR);
  } while (descriptor >= 0 && descriptor <= STDERR_FILENO);
  close(descriptor);
}

int guarded(const std::vector<std::string>& arguments) {
  fill_closed_streams();
  const std::optional<LaunchedWorker> launched = LaunchedWorker::from_environment();
  log::set_muted(launched.has_value());  // the launcher has already commented on the options
  std::unique_ptr<Communicator> workers;
  const auto fail = [&](const std::exception& error, int status) {
    const auto* from_torch = dynamic_cast<const c10::Error*>(&error);
    const std::string message =
        cat("error: ", from_torch != nullptr ? from_torch->what_without_backtrace() : error.what());
    log::status("");
    if (launched) launched->fail(message, status);
    log::info(message);
    return status;
  };
  try {
    return run_command(arguments, launched, workers);
  } catch (const UserError& error) {
    return fail(error, kUserErrorStatus);
  } catch (const LostWorker& error) {
    return fail(error, kLostWorkerStatus);
  } catch (const std::exception& error) {
    return fail(error, 1);
  }
}

}  // namespace
}  // namespace quadriga

int main(int count, char** words) { return quadriga::guarded({words + 1, words + count}); }
