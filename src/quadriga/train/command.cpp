#include "quadriga/train/command.h"

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"

namespace quadriga {

Command command_named(const std::string& name) {
  if (name == "train") return Command::kTrain;
  if (name == "evaluate") return Command::kEvaluate;
  if (name == "predict") return Command::kPredict;
  if (name == "plan") return Command::kPlan;
  throw UserError(
      cat("expected a command, found ", quote(name)),
      "Start with train, evaluate, predict, plan, devices or launch. See quadriga --help.");
}

}  // namespace quadriga
