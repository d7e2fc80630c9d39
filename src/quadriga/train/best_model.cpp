#include "quadriga/train/best_model.h"

#include <cmath>
#include <limits>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"

namespace quadriga {

namespace {

// The plainest first.
std::vector<std::string> names_of(Metrics metrics) {
  metrics.erase("loss");
  metrics.erase("samples");
  std::vector<std::string> names{"loss"};
  for (const auto& entry : metrics) names.push_back(entry.first);
  std::ranges::stable_sort(names, {}, [](const std::string& one) { return one.contains('_'); });
  return names;
}

}  // namespace

void check_best_metric(const std::string& name, const Task& task) {
  const Metrics metrics = task.scorer()->metrics();
  if (name.empty() || name == "loss" || metrics.empty() || metrics.contains(name)) return;
  throw UserError(cat("--metric_for_best_model: this task has no metric ", quote(name)),
                  cat("Choose one of: ", join_some(names_of(metrics), 12), "."));
}

bool note_metrics(const Metrics& metrics, const TrainerOptions& options, TrainerState& state) {
  const std::string name = options.best_metric();
  if (name.empty()) return false;
  if (!metrics.contains(name)) {
    throw UserError(
        cat("the validation data gives no ", name, " to choose the best model by"),
        cat("Give it the training data's labels, or choose another --metric_for_best_model: ",
            join_some(names_of(metrics), 12), "."));
  }
  const double value = metrics.at(name);
  const bool is_error = name.ends_with("loss") || name == "perplexity" || name == "mse";
  const double sign = options.best.greater_is_better.value_or(!is_error) ? 1 : -1;
  double gain = std::numeric_limits<double>::infinity();
  if (state.best_metric) gain = sign * (value - *state.best_metric);
  if (!std::isfinite(value)) gain = 0;

  const bool renews_patience = gain > options.best.early_stopping_threshold;
  state.evaluations_without_gain = renews_patience ? 0 : state.evaluations_without_gain + 1;
  if (gain <= 0) return false;
  state.best_metric = value;
  state.best_global_step = state.global_step;
  return true;
}

bool is_out_of_patience(const BestModelOptions& options, const TrainerState& state) {
  return options.early_stopping_patience &&
         state.evaluations_without_gain >= *options.early_stopping_patience;
}

}  // namespace quadriga
