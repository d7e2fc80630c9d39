#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "quadriga/optim/options.h"
#include "quadriga/optim/schedule.h"

namespace quadriga {

// Which examples make each step, and how many steps there are.
struct BatchOptions {
  int64_t per_device_train_batch_size = 8;
  int64_t gradient_accumulation_steps = 1;
  std::optional<int64_t> global_batch_size;
  double num_train_epochs = 3;
  int64_t max_steps = -1;
  int64_t seed = 42;
  std::optional<int64_t> data_seed;

  void declare(OptionSet& options);

  int64_t for_each_device() const {
    return per_device_train_batch_size * gradient_accumulation_steps;
  }
  // Nothing if neither they nor the data say.
  std::optional<int64_t> total_steps(int64_t global_batch, std::optional<int64_t> examples) const;
};

double steps_for(int64_t examples, int64_t global_batch_size);

// When something recurs: never, every so many steps, or after each epoch.
struct Cadence {
  std::string strategy;
  double steps = 500;  // below 1, a share of the run

  // `total_steps` may be unknown only if `steps` is whole.
  int64_t interval(std::optional<int64_t> total_steps) const;
  bool is_due(int64_t step, bool ends_epoch, std::optional<int64_t> total_steps) const;
};

// Logging, evaluating and saving.
struct CadenceOptions {
  std::string logging_strategy = "steps";
  double logging_steps = 500;
  bool logging_first_step = false;
  std::string eval_strategy = "no";
  std::optional<double> eval_steps;
  double eval_delay = 0;
  bool eval_on_start = false;
  std::string save_strategy = "steps";
  double save_steps = 500;

  void declare(OptionSet& options);

  Cadence logging() const { return {logging_strategy, logging_steps}; }
  Cadence evaluating() const { return {eval_strategy, eval_steps.value_or(logging_steps)}; }
  Cadence saving() const { return {save_strategy, save_steps}; }
};

struct BestModelOptions {
  bool load_best_model_at_end = false;
  std::string metric_for_best_model;
  std::optional<bool> greater_is_better;
  std::optional<int64_t> early_stopping_patience;
  double early_stopping_threshold = 0;

  void declare(OptionSet& options);
};

struct TrainerOptions {
  BatchOptions batch;
  ScheduleOptions schedule;
  OptimiserOptions optimiser;
  CadenceOptions cadence;
  BestModelOptions best;

  void declare(OptionSet& options);

  // The name, without "eval_", of the metric that decides which model is best. Empty if no option
  // asks for a best model.
  std::string best_metric() const;
  // Refuses options that contradict each other.
  void check(bool has_validation_data) const;
};

}  // namespace quadriga
