#include "quadriga/train/loop.h"

#include <cmath>

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/signals.h"
#include "quadriga/base/stopwatch.h"
#include "quadriga/base/strings.h"
#include "quadriga/data/pieces.h"
#include "quadriga/optim/rules.h"
#include "quadriga/parallel/shards.h"
#include "quadriga/train/best_model.h"
#include "quadriga/train/checkpoint.h"

namespace quadriga {
namespace {

constexpr int64_t kMostSkippedInARow = 5;

int64_t bytes_of(const Portions& portions) {
  int64_t total = 0;
  for (const auto& [tensor, held] : portions)
    total += tensor.elements() * held.elements.element_size();
  return total;
}

}  // namespace

Loop::Loop(const Engine& engine, TrainerOptions options, int64_t global_batch_size,
           const ExampleSource& train, const ExampleSource* validation,
           const MakeOptimiser& make_own)
    : engine_(engine),
      options_(std::move(options)),
      global_batch_size_(global_batch_size),
      train_(train),
      validation_(validation),
      state_{.max_steps = options_.batch.total_steps(global_batch_size, train.size())},
      schedule_(options_.schedule, state_.max_steps) {
  check_best_metric(options_.best_metric(), engine.task);
  if (!state_.max_steps) {
    for (const Cadence& cadence :
         {options_.cadence.logging(), options_.cadence.evaluating(), options_.cadence.saving()}) {
      // Refuses a share of the run.
      if (cadence.strategy == "steps") cadence.interval(std::nullopt);
    }
    log::info(cat("The data has no known length and there is no --max_steps: training goes on to ",
                  train.repeats() ? "the last epoch's end" : "its end, once",
                  ", at a constant rate after warm-up"));
  }
  engine.executor.prepare_training();
  const auto host = engine.offloads ? std::optional<c10::Device>(c10::kCPU) : std::nullopt;
  optimiser_ =
      make_own ? make_own() : make_optimiser(engine.model.parameters(), options_.optimiser, host);
}

Portions Loop::stored_weights() const {
  Portions all = engine_.executor.weights(Executor::Which::kStored);
  all.append_range(engine_.task.other_tensors());
  return all;
}

void Loop::tell(const std::function<void(Callback&)>& event) {
  for (Callback* callback : callbacks_) {
    event(*callback);
    requests_ |= callback->take_requests();
  }
  if (!heeds_) return;
  for (const Value& worker : engine_.workers.gather(requests_)) requests_ |= worker.as<int64_t>();
}

bool Loop::take_request(Callback::Request what) {
  return (std::exchange(requests_, requests_ & ~what) & what) != 0;
}

void Loop::resume(RunFolder& folder) {
  const fs::path& checkpoint = folder.resume_from();
  const std::optional<int64_t> total = state_.max_steps;
  state_ = share_state(checkpoint, engine_.workers);
  saved_step_ = state_.global_step;
  state_.max_steps = total;
  state_.owes_evaluation &= validation_ != nullptr;
  if (total && *total < state_.global_step) {
    throw UserError(cat(checkpoint.string(), " is past the end of this run, which has ",
                        counted(*total, "step")),
                    "Raise --max_steps or --num_train_epochs, or name an earlier checkpoint.");
  }
  share_tensors(checkpoint, engine_.task.saved_files(), stored_weights(), engine_.workers);
  share_tensors(checkpoint, {kOptimiserFile}, optimiser_->state(), engine_.workers);
  if (options_.best.load_best_model_at_end) folder.secure_best(state_);
  log::info(cat("Resuming from ", checkpoint.string()));
}

void Loop::train(RunFolder& folder) {
  if (!folder.resume_from().empty()) resume(folder);
  folder.check_space(bytes_of(stored_weights()), bytes_of(optimiser_->state()), saves_left());
  log::info(cat(state_.max_steps ? counted(*state_.max_steps, "step") : "Steps",
                " of --global_batch_size ", global_batch_size_,
                ", which gives this run on any devices"));
  tell([&](Callback& callback) { callback.on_begin(state_, folder.resume_from()); });
  if (options_.cadence.eval_on_start && state_.global_step == 0) evaluate_now();
  const BatchOptions& batch = options_.batch;
  const int64_t seed = batch.data_seed.value_or(batch.seed);
  show_ahead(engine_, StepReader(train_.sample(), global_batch_size_, seed), state_.max_steps);
  std::optional<Feed> feed;
  const auto open_feed = [&] {
    feed.emplace(engine_, StepReader(train_, global_batch_size_, seed, state_.position), batch.seed,
                 state_.global_step);
  };
  open_feed();
  if (state_.owes_evaluation) evaluate_and_save(folder);
  while (!finished()) {
    tell([&](Callback& callback) { callback.on_step_begin(state_); });
    const Gradient gradient = step(*feed, folder);
    tell([&](Callback& callback) { callback.on_step(state_, gradient.loss); });
    if (take_request(Callback::kEndEpoch) && state_.position.examples > 0) {
      state_.position = {state_.position.epoch + 1};
      open_feed();
    }
    after_step(gradient, folder);
    if (gradient.stop_signal != 0) throw Stopped(gradient.stop_signal);
  }

  log::status("");
  if (is_out_of_patience(options_.best, state_)) {
    log::info(cat("Stopped early: no gain in eval_", options_.best_metric(), " for ",
                  counted(state_.evaluations_without_gain, "evaluation")));
  } else if ((requests_ & Callback::kStop) != 0) {
    log::info("Stopped early, as a callback asked");
  } else if (!train_.repeats() && state_.global_step < state_.max_steps.value_or(0)) {
    log::warning(cat("the stream ended after ", counted(state_.global_step, "step"), " of ",
                     *state_.max_steps, ", before the schedule did"));
  }
  folder.prune(state_.best_global_step);
  if (options_.best.load_best_model_at_end) load_best(folder);
  tell([&](Callback& callback) { callback.on_end(state_); });
}

Json Loop::results() const {
  const auto each_second = [&](int64_t count) {
    return static_cast<double>(count) / state_.train_runtime;
  };
  return {{"epoch", state_.epoch},
          {"global_batch_size", global_batch_size_},
          {"train_loss", state_.run_loss.mean()},
          {"train_skipped_steps", state_.run_loss.skipped},
          {"train_samples", train_.size().value_or(state_.examples_seen)},
          {"train_runtime", state_.train_runtime},
          {"train_samples_per_second", each_second(state_.examples_seen)},
          {"train_steps_per_second", each_second(state_.global_step)},
          {"train_tokens_per_second", each_second(state_.num_input_tokens_seen)}};
}

bool Loop::ends_at(int64_t steps, const DataPosition& position) const {
  if (!train_.repeats() && position.epoch > 0) return true;
  if (state_.max_steps && steps >= *state_.max_steps) return true;
  return options_.batch.max_steps <= 0 &&
         static_cast<double>(position.epoch) >= options_.batch.num_train_epochs;
}

bool Loop::finished() const {
  return (requests_ & Callback::kStop) != 0 || is_out_of_patience(options_.best, state_) ||
         ends_at(state_.global_step, state_.position);
}

std::optional<int64_t> Loop::saves_left() const {
  const Cadence saving = options_.cadence.saving();
  if (saving.strategy == "no" || finished()) return 0;
  if (!state_.max_steps || saving.strategy == "best") return std::nullopt;
  if (saving.strategy == "epoch" && !train_.size()) return std::nullopt;
  const double interval = saving.strategy == "epoch"
                              ? steps_for(*train_.size(), global_batch_size_)
                              : static_cast<double>(saving.interval(state_.max_steps));
  return std::ceil(static_cast<double>(*state_.max_steps - state_.global_step) / interval);
}

Step Loop::take_step(Feed& feed, RunFolder& folder) {
  feed.prepare_next();
  if (feed.has_fault()) save_before_stopping(folder);  // all read the same, and meet it together
  Step step = feed.take();
  // If a pipe has ended because its writer died, later checkpoints will not fit the whole stream.
  if (!train_.repeats() && step.examples.back().after_end && !std::exchange(pipe_ended_, true)) {
    folder.keep_latest();
  }
  return step;
}

Gradient Loop::step(Feed& feed, RunFolder& folder) {
  const Stopwatch stopwatch;
  Step step = take_step(feed, folder);
  const double scale = engine_.scales_loss ? loss_scale::to_try(state_.loss_scale, step.number) : 1;
  const double rate = schedule_.rate(step.number);
  const auto update = [&](const Executor::Update& rule) {
    engine_.executor.update(rule, optimiser_->needs_whole_tensors());
  };
  UnreadUpdate unread;
  if (engine_.is_lazy && optimiser_->can_update_unread()) {
    unread = [&](const at::Tensor& norm, const at::Tensor& is_finite) {
      update([&](const auto& all) { optimiser_->update_unread(all, rate, norm, is_finite); });
    };
  }
  const Gradient gradient =
      compute_gradient(engine_, feed, step, scale, ends_at(step.number + 1, step.end), unread);
  if (unread) {
    if (!gradient.is_finite()) optimiser_->take_back_counts();
  } else if (gradient.is_finite()) {
    update([&](const auto& all) {
      optimiser_->update(all, {rate, gradient.norm, gradient.loss_scale});
    });
    if (engine_.scales_loss) state_.loss_scale = gradient.loss_scale;
  }

  state_.position = step.end;
  state_.train_runtime += stopwatch.seconds();
  evaluation_.reset();
  count(gradient, step.examples);
  return gradient;
}

void Loop::count(const Gradient& gradient, std::span<const Example> examples) {
  ++state_.global_step;
  state_.examples_seen += std::ssize(examples);
  state_.num_input_tokens_seen += total_tokens(examples);
  state_.epoch = static_cast<double>(state_.position.epoch);
  if (const std::optional<int64_t> size = train_.size()) {
    state_.epoch += steps_for(state_.position.examples, global_batch_size_) /
                    steps_for(*size, global_batch_size_);
  }
  state_.run_loss.add(gradient.loss, gradient.is_finite());
  state_.loss_since_log.add(gradient.loss, gradient.is_finite());
  state_.skipped_in_a_row = gradient.is_finite() ? 0 : state_.skipped_in_a_row + 1;
  if (gradient.is_finite()) return;

  std::vector<std::string> origins;
  for (const Example& example : examples) origins.push_back(engine_.task.origin(example));
  log::warning(cat("step ", state_.global_step, " was not applied: its loss is ", gradient.loss,
                   " and its gradient norm ", gradient.norm,
                   ". Its examples: ", join_some(origins, 64)));
  if (state_.skipped_in_a_row >= kMostSkippedInARow) {
    throw std::runtime_error(cat("training has diverged: ", kMostSkippedInARow,
                                 " steps in a row were not finite\n  Lower --learning_rate",
                                 engine_.scales_loss ? ", or do without --fp16." : "."));
  }
}

bool Loop::is_due(const Cadence& when) const {
  return when.is_due(state_.global_step, state_.position.examples == 0, state_.max_steps);
}

void Loop::log_losses(const Gradient& gradient) {
  if (state_.loss_since_log.steps + state_.loss_since_log.skipped == 0) return;
  const LossMean losses = std::exchange(state_.loss_since_log, {});
  log({{"loss", losses.skipped > 0 ? Json() : Json(losses.mean())},
       {"grad_norm", gradient.norm},
       {"learning_rate", optimiser_->own_rate().value_or(schedule_.rate(state_.global_step - 1))},
       {"num_input_tokens_seen", state_.num_input_tokens_seen},
       {"train_runtime", state_.train_runtime}});
}

// In the Trainer's order: log, evaluate, save.
void Loop::after_step(const Gradient& gradient, RunFolder& folder) {
  const CadenceOptions& cadence = options_.cadence;
  const bool logs =
      is_due(cadence.logging()) || (cadence.logging_first_step && state_.global_step == 1);
  if (take_request(Callback::kLog) || (logs && cadence.logging_strategy != "epoch"))
    log_losses(gradient);
  if (state_.position.examples == 0 || finished()) {
    tell([&](Callback& callback) { callback.on_epoch_end(state_); });
  }
  if (take_request(Callback::kLog) || logs) log_losses(gradient);

  const double waited =
      cadence.eval_strategy == "epoch" ? state_.epoch : static_cast<double>(state_.global_step);
  state_.owes_evaluation =
      cadence.eval_strategy != "no" &&
      (finished() || (is_due(cadence.evaluating()) && waited >= cadence.eval_delay));
  if (take_request(Callback::kEvaluate)) {
    if (validation_ == nullptr) {
      throw UserError("a callback asks for an evaluation, and there is no data for one",
                      "Give the trainer some.");
    }
    state_.owes_evaluation = true;
  }
  evaluate_and_save(folder);
}

void Loop::evaluate_and_save(RunFolder& folder) {
  const CadenceOptions& cadence = options_.cadence;
  const bool is_best =
      state_.owes_evaluation && note_metrics(evaluate_now().metrics, options_, state_);
  state_.owes_evaluation = false;

  const bool saves = cadence.save_strategy != "no";
  if (take_request(Callback::kSave) || is_due(cadence.saving()) ||
      (saves && cadence.save_strategy != "best" && finished()) ||
      (is_best && (saves || options_.best.load_best_model_at_end))) {
    save(folder);
    tell([&](Callback& callback) { callback.on_save(state_); });
  }
}

void Loop::log(Json row) {
  row["step"] = state_.global_step;
  row["epoch"] = state_.epoch;
  state_.log_history.push_back(row);
  tell([&](Callback& callback) { callback.on_log(state_, row); });
}

const Evaluation& Loop::evaluate_now() {
  const Evaluation& result = evaluation_.emplace(evaluate(engine_, *validation_));
  log(result.json("eval"));
  tell([&](Callback& callback) { callback.on_evaluation(state_, result.json("eval")); });
  return result;
}

void Loop::save(RunFolder& folder) {
  Portions all = stored_weights();
  const int64_t weights = std::ssize(all);
  all.append_range(optimiser_->state());
  lend_to_first(all, engine_.workers, [&](const LazyTensors& tensors) {
    folder.save_checkpoint(
        state_.global_step, state_.best_global_step, [&](const fs::path& staging) {
          engine_.task.save({tensors.begin(), tensors.begin() + weights}, staging);
          save_training_state(staging, {tensors.begin() + weights, tensors.end()}, state_);
        });
  });
  saved_step_ = state_.global_step;
}

void Loop::save_before_stopping(RunFolder& folder) {
  if (saved_step_ < state_.global_step) save(folder);
  engine_.workers.wait_for_all();  // or the first to exit would have the saving one killed
}

void Loop::load_best(const RunFolder& folder) {
  const int64_t best = state_.best_global_step.value_or(state_.global_step);
  if (best == state_.global_step) return;
  const fs::path checkpoint = folder.whole_checkpoint(best);
  log::info(cat("Taking the best model, from ", checkpoint.string()));
  share_tensors(checkpoint, engine_.task.saved_files(), stored_weights(), engine_.workers);
  evaluation_.reset();
  saved_step_ = state_.global_step;  // these weights must never be saved as the last step's
}

}  // namespace quadriga
