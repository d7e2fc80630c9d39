#pragma once

#include <optional>

#include "quadriga/base/json.h"
#include "quadriga/data/steps.h"
#include "quadriga/optim/loss_scale.h"

namespace quadriga {

// The mean of the losses of some steps.
struct LossMean {
  double sum = 0;
  int64_t steps = 0;
  int64_t skipped = 0;  // steps that were not finite, and are in neither of the above

  void add(double loss, bool applied) {
    ++(applied ? steps : skipped);
    if (applied) sum += loss;
  }
  double mean() const { return sum / static_cast<double>(steps); }
};

// All that a run has to know to go on, beside the weights and the optimiser's moments. Every worker
// holds the same, times aside. It is trainer_state.json, with the Trainer's keys where it has them.
struct TrainerState {
  int64_t global_step = 0;
  std::optional<int64_t> max_steps;
  double epoch = 0;
  DataPosition position;
  Json log_history = Json::array();

  LossMean run_loss;
  LossMean loss_since_log;
  int64_t skipped_in_a_row = 0;
  double loss_scale = loss_scale::kFirst;  // used only in fp16

  std::optional<double> best_metric;
  std::optional<int64_t> best_global_step;
  int64_t evaluations_without_gain = 0;
  bool owes_evaluation = false;  // of this step, which a signal cut short

  int64_t examples_seen = 0;
  int64_t num_input_tokens_seen = 0;
  double train_runtime = 0;  // seconds in steps, without evaluations and saves

  Json json() const;
  static TrainerState from(const Json& json);
};

}  // namespace quadriga
