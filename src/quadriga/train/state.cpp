#include "quadriga/train/state.h"

namespace quadriga {
namespace {

// Calls `visit` with each key and its member, so that writing and reading cannot drift apart.
template <class State, class Visit>
void each_field(State& state, const Visit& visit) {
  visit("global_step", state.global_step);
  visit("max_steps", state.max_steps);
  visit("epoch", state.epoch);
  visit("log_history", state.log_history);
  visit("best_metric", state.best_metric);
  visit("best_global_step", state.best_global_step);
  visit("num_input_tokens_seen", state.num_input_tokens_seen);
  visit("train_runtime", state.train_runtime);
  visit("examples_seen", state.examples_seen);
  visit("epochs_completed", state.position.epoch);
  visit("examples_into_epoch", state.position.examples);
  visit("hash_into_epoch", state.position.hash);
  visit("loss_scale", state.loss_scale);
  visit("loss_sum", state.run_loss.sum);
  visit("applied_steps", state.run_loss.steps);
  visit("skipped_steps", state.run_loss.skipped);
  visit("loss_sum_since_log", state.loss_since_log.sum);
  visit("applied_steps_since_log", state.loss_since_log.steps);
  visit("skipped_steps_since_log", state.loss_since_log.skipped);
  visit("skipped_steps_in_a_row", state.skipped_in_a_row);
  visit("evaluations_without_gain", state.evaluations_without_gain);
  visit("owes_evaluation", state.owes_evaluation);
}

template <class T>
void store(Json& json, const T& value) {
  json = value;
}
template <class T>
void store(Json& json, const std::optional<T>& value) {
  json = value ? Json(*value) : Json();
}

template <class T>
void fetch(const Json& json, T& value) {
  value = json.get<T>();
}
template <class T>
void fetch(const Json& json, std::optional<T>& value) {
  if (!json.is_null()) value = json.get<T>();
}

}  // namespace

Json TrainerState::json() const {
  Json result;
  each_field(*this, [&](const char* key, const auto& member) { store(result[key], member); });
  return result;
}

TrainerState TrainerState::from(const Json& json) {
  TrainerState state;
  each_field(state, [&](const char* key, auto& member) { fetch(json.at(key), member); });
  return state;
}

}  // namespace quadriga
