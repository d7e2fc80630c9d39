#include "quadriga/train/progress.h"

#include <cmath>
#include <iomanip>

#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

constexpr double kSecondsBetweenLines = 30;

std::string clock_time(double seconds) {
  const int64_t whole = std::llround(seconds);
  return cat(std::setfill('0'), whole / 3600, ":", std::setw(2), whole / 60 % 60, ":", std::setw(2),
             whole % 60);
}

std::string step_of(const TrainerState& state) {
  return cat("step ", state.global_step, state.max_steps ? cat("/", *state.max_steps) : "");
}

std::string speed_of(const TrainerState& state) {
  const double tokens = static_cast<double>(state.num_input_tokens_seen) / state.train_runtime;
  std::string text = counted(std::llround(tokens), "token") + "/s";
  if (!state.max_steps) return text;
  const double each = state.train_runtime / static_cast<double>(state.global_step);
  return cat(text, "  ",
             clock_time(each * static_cast<double>(*state.max_steps - state.global_step)), " left");
}

std::string shown(const Json& number) {
  return number.is_null() ? "not finite" : cat(std::setprecision(4), number.get<double>());
}

}  // namespace

void Progress::on_step(const TrainerState& state, double loss) {
  const bool first = !loss_;
  if (std::isfinite(loss)) loss_ = std::lerp(loss_.value_or(loss), loss, 0.1);
  const std::string line =
      cat(step_of(state), "  loss ", fixed(loss_.value_or(loss), 4), "  ", speed_of(state));
  if (log::interactive()) {
    const auto total = static_cast<double>(state.max_steps.value_or(state.global_step));
    log::status(cat(log::bar(static_cast<double>(state.global_step) / total), " ", line));
  } else if (first || since_line_.seconds() >= kSecondsBetweenLines) {
    log::info(line);
    since_line_ = {};
  }
}

void Progress::on_log(const TrainerState& state, const Json& row) {
  std::string line = cat(step_of(state), "  epoch ", fixed(state.epoch, 2));
  for (const char* key : {"loss", "grad_norm", "learning_rate", "eval_loss", "eval_precision",
                          "eval_recall", "eval_f1", "eval_accuracy"}) {
    if (row.contains(key)) line += cat("  ", key, " ", shown(row.at(key)));
  }
  if (row.contains("loss") && !log::interactive()) line += "  " + speed_of(state);
  log::info(line);
  since_line_ = {};
}

void Progress::on_end(const TrainerState& state) {
  log::status("");
  const double tokens = static_cast<double>(state.num_input_tokens_seen) / state.train_runtime;
  log::info(cat("Trained ", counted(state.global_step, "step"), " in ",
                clock_time(state.train_runtime), ", at ", counted(std::llround(tokens), "token"),
                "/s"));
}

}  // namespace quadriga
