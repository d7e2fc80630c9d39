#include "quadriga/train/command.h"

#include "python/bindings/calls.h"
#include "quadriga/base/command_line.h"
#include "quadriga/base/environment.h"
#include "quadriga/base/log.h"
#include "quadriga/parallel/crew.h"
#include "quadriga/train/run.h"

namespace quadriga::python {

std::string run_command(const std::string& command, const std::string& keywords,
                        const Object& answer) {
  DeclaredOptions declared(command_named(command));
  RunOptions& options = declared.values;
  {
    const log::Silence silence(number_variable("RANK").value_or(0) > 0);
    parse_keywords(keywords, declared.set, DeclaredOptions(Command::kTrain).set);
    options.settle(declared.set);
  }
  options.python = [&](const Json& request) {
    const std::string text = request.dump(-1, ' ', false, Json::error_handler_t::replace);
    return Json::parse(answer.call("__call__", {text}).as<std::string>());
  };
  log::set_plain(options.disable_tqdm);
  const Crew crew(options.devices, options.launch);
  return crew
      .run([&](Team& team, int /*thread*/) { return run(options, declared.set, team).dump(); })
      .as<std::string>();
}

}  // namespace quadriga::python
