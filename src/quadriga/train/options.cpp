#include "quadriga/train/options.h"

#include <cmath>

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/options.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

// Far beyond real use, and low enough that products of these cannot overflow.
constexpr double kLargeCount = 1 << 20;
constexpr double kLargeStep = 1e15;

}  // namespace

void BatchOptions::declare(OptionSet& options) {
  options
      .add("per_device_train_batch_size", &per_device_train_batch_size,
           "Examples a step for each device. Memory is set by --micro_batch_tokens, not by this.")
      .alias("per_gpu_train_batch_size")
      .at_least(1)
      .at_most(kLargeCount);
  options.add("gradient_accumulation_steps", &gradient_accumulation_steps, "Multiplies the batch.")
      .at_least(1)
      .at_most(kLargeCount);
  options
      .add("global_batch_size", &global_batch_size,
           "Examples a step. Default: the two above x the devices asked for.")
      .at_least(1)
      .at_most(kLargeStep);
  options.add("num_train_epochs", &num_train_epochs, "Passes over the training data.")
      .above(0)
      .at_most(kLargeCount)
      .affects_result();
  options.add("max_steps", &max_steps, "If positive, the number of steps, whatever the epochs.")
      .at_most(kLargeStep)
      .affects_result();
  options.add("seed", &seed, "Decides the data's order, dropout and a new head's weights.")
      .affects_result();
  options.add("data_seed", &data_seed, "Decides the data's order instead.").affects_result();
}

std::optional<int64_t> BatchOptions::total_steps(int64_t global_batch,
                                                 std::optional<int64_t> examples) const {
  if (max_steps > 0) return max_steps;
  if (!examples) return std::nullopt;
  return std::ceil(num_train_epochs * steps_for(*examples, global_batch));
}

double steps_for(int64_t examples, int64_t global_batch_size) {
  return std::ceil(static_cast<double>(examples) / static_cast<double>(global_batch_size));
}

int64_t Cadence::interval(std::optional<int64_t> total_steps) const {
  if (steps >= 1) return static_cast<int64_t>(steps);
  if (total_steps)
    return static_cast<int64_t>(std::ceil(steps * static_cast<double>(*total_steps)));
  throw UserError(cat("an interval of ", steps, " is a share of the run, whose length is unknown"),
                  "Give --max_steps, or a whole number of steps.");
}

bool Cadence::is_due(int64_t step, bool ends_epoch, std::optional<int64_t> total_steps) const {
  if (strategy == "epoch") return ends_epoch || step == total_steps;
  return strategy == "steps" && step % interval(total_steps) == 0;
}

void CadenceOptions::declare(OptionSet& options) {
  const std::string share = "; below 1, a share of the run.";
  options.add("logging_strategy", &logging_strategy, "When to log the loss.")
      .choices({"no", "steps", "epoch"});
  options.add("logging_steps", &logging_steps, "Steps between logs" + share)
      .above(0)
      .at_most(kLargeStep);
  options.add("logging_first_step", &logging_first_step, "Log after step 1 too.");
  options.add("eval_strategy", &eval_strategy, "When to evaluate during training.")
      .alias("evaluation_strategy")
      .choices({"no", "steps", "epoch"});
  options
      .add("eval_steps", &eval_steps,
           "Steps between evaluations" + share + " Default: as for logs.")
      .above(0)
      .at_most(kLargeStep);
  options.add("eval_delay", &eval_delay, "Steps, or epochs, before the first evaluation.")
      .at_least(0);
  options.add("eval_on_start", &eval_on_start, "Evaluate before the first step too.");
  options.add("save_strategy", &save_strategy, "When to save a checkpoint.")
      .choices({"no", "steps", "epoch", "best"});
  options.add("save_steps", &save_steps, "Steps between checkpoints" + share)
      .above(0)
      .at_most(kLargeStep);
}

void BestModelOptions::declare(OptionSet& options) {
  options
      .add("load_best_model_at_end", &load_best_model_at_end,
           "Export the best evaluated model, not the last. Each new best is saved.")
      .affects_result();
  options
      .add("metric_for_best_model", &metric_for_best_model,
           "The metric that decides, such as f1. Default: loss.")
      .affects_result();
  options.add("greater_is_better", &greater_is_better, "Default: yes, unless the metric is a loss.")
      .affects_result();
  options
      .add("early_stopping_patience", &early_stopping_patience,
           "Stop after this many evaluations in a row without improvement.")
      .at_least(1)
      .affects_result();
  options
      .add("early_stopping_threshold", &early_stopping_threshold,
           "An improvement must be larger than this to renew the patience.")
      .at_least(0)
      .affects_result();
}

void TrainerOptions::declare(OptionSet& options) {
  options.group("Steps");
  batch.declare(options);
  options.group("Optimiser");
  schedule.declare(options);
  optimiser.declare(options);
  options.group("Logs, evaluations and checkpoints");
  cadence.declare(options);
  best.declare(options);
}

std::string TrainerOptions::best_metric() const {
  const std::string& name = best.metric_for_best_model;
  if (!name.empty()) return name.starts_with("eval_") ? name.substr(5) : name;
  const bool needed = best.load_best_model_at_end || best.early_stopping_patience ||
                      cadence.save_strategy == "best";
  return needed ? "loss" : "";
}

void TrainerOptions::check(bool has_validation_data) const {
  optimiser.report_unused();
  const bool evaluates = cadence.eval_strategy != "no";
  if ((evaluates || cadence.eval_on_start) && !has_validation_data) {
    throw UserError(cat(evaluates ? "--eval_strategy" : "--eval_on_start",
                        " asks for evaluations, but there is no data for them"),
                    "Give validation data (--validation_file), or leave the flag out.");
  }
  if (evaluates) return;
  if (best.load_best_model_at_end || best.early_stopping_patience ||
      cadence.save_strategy == "best") {
    throw UserError("choosing the best model or stopping early needs evaluations during training",
                    "Give --eval_strategy epoch, or --eval_strategy steps with --eval_steps.");
  }
  if (cadence.eval_steps || !best.metric_for_best_model.empty()) {
    log::info(cat(cadence.eval_steps ? "--eval_steps" : "--metric_for_best_model",
                  " has no effect without --eval_strategy"));
  }
}

}  // namespace quadriga
