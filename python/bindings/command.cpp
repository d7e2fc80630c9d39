#include "quadriga/train/command.h"

#include "python/bindings/calls.h"
#include "quadriga/base/command_line.h"
#include "quadriga/base/environment.h"
#include "quadriga/base/log.h"
#include "quadriga/parallel/crew.h"
#include "quadriga/train/planning.h"
#include "quadriga/train/preparation.h"
#include "quadriga/train/run.h"

namespace quadriga::python {

namespace {

void answer_in_process(RunOptions& options, const Object& answer) {
  options.python = [&answer](const Json& request) {
    const std::string text = request.dump(-1, ' ', false, Json::error_handler_t::replace);
    return Json::parse(answer.call("__call__", {text}).as<std::string>());
  };
}

std::string run_with_crew(DeclaredOptions& declared) {
  const RunOptions& options = declared.values;
  log::set_plain(options.disable_tqdm);
  const Crew crew(options.devices, options.launch);
  return crew
      .run([&](Team& team, int /*thread*/) { return run(options, declared.set, team).dump(); })
      .as<std::string>();
}

}  // namespace

std::string run_command(const std::string& command, const std::string& keywords,
                        const Object& answer) {
  DeclaredOptions declared(command_named(command));
  {
    const log::Silence silence(number_variable("RANK").value_or(0) > 0);
    parse_keywords(keywords, declared.set, DeclaredOptions(Command::kTrain).set);
    declared.values.settle(declared.set);
  }
  answer_in_process(declared.values, answer);
  return run_with_crew(declared);
}

std::string run_arguments(const std::vector<std::string>& arguments, const Object& answer) {
  DeclaredOptions declared(command_named(arguments.front()));
  RunOptions& options = declared.values;
  {
    const log::Silence said_already(true);
    parse_command_line({arguments.begin() + 1, arguments.end()}, declared.set,
                       DeclaredOptions(Command::kTrain).set);
    options.settle(declared.set);
  }
  answer_in_process(options, answer);
  if (options.only_plans) {
    const auto prepare = [&](const Team& team) { return prepare_job(options, declared.set, team); };
    return plan_text(prepare, options, options.json);
  }
  run_with_crew(declared);
  return {};
}

}  // namespace quadriga::python
