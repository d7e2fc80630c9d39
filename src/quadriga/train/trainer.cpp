#include "quadriga/train/trainer.h"

#include <cmath>

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/random.h"
#include "quadriga/base/stopwatch.h"
#include "quadriga/base/strings.h"
#include "quadriga/data/pieces.h"
#include "quadriga/train/best_model.h"
#include "quadriga/train/checkpoint.h"

namespace quadriga {
namespace {

constexpr int64_t kMostSkippedInARow = 5;

double steps_for(int64_t examples, int64_t global_batch_size) {
  return std::ceil(static_cast<double>(examples) / static_cast<double>(global_batch_size));
}

std::optional<int64_t> total_steps(const BatchOptions& options, int64_t global_batch_size,
                                   std::optional<int64_t> examples) {
  if (options.max_steps > 0) return options.max_steps;
  if (!examples) return std::nullopt;
  return std::ceil(options.num_train_epochs * steps_for(*examples, global_batch_size));
}

}  // namespace

Trainer::Trainer(const Engine& engine, TrainerOptions options, int64_t global_batch_size,
                 const ExampleSource& train, const ExampleSource* validation)
    : engine_(engine),
      options_(std::move(options)),
      global_batch_size_(global_batch_size),
      train_(train),
      validation_(validation),
      state_{.max_steps = total_steps(options_.batch, global_batch_size, train.size())},
      schedule_(options_.schedule, state_.max_steps) {
  check_best_metric(options_.best_metric(), engine.task);
  if (!state_.max_steps) {
    log::info("The data has no known length, so the rate stays constant after warm-up");
  }
  engine.executor.prepare_training();
  optimiser_ = std::make_unique<AdamW>(engine.model.parameters(), options_.adamw);
}

void Trainer::resume(RunFolder& folder) {
  const fs::path& checkpoint = folder.resume_from();
  const std::optional<int64_t> total = state_.max_steps;
  state_ = load_state(checkpoint);
  state_.max_steps = total;
  if (total && *total < state_.global_step) {
    throw UserError(cat(checkpoint.string(), " is past the end of this run, which has ",
                        counted(*total, "step")),
                    "Raise --max_steps or --num_train_epochs, or name an earlier checkpoint.");
  }
  load_tensors(checkpoint, engine_.model.tensors());
  load_tensors(checkpoint, optimiser_->state());
  if (options_.best.load_best_model_at_end) folder.secure_best(state_);
  log::info(cat("Resuming from ", checkpoint.string()));
}

void Trainer::train(RunFolder& folder) {
  if (!folder.resume_from().empty()) resume(folder);
  if (options_.cadence.eval_on_start && state_.global_step == 0) evaluate_now();
  const BatchOptions& batch = options_.batch;
  StepReader reader(train_, global_batch_size_, batch.data_seed.value_or(batch.seed),
                    state_.position);
  while (!finished()) after_step(step(reader), folder);

  for (Callback* callback : callbacks_) callback->on_end(state_);
  if (is_out_of_patience(options_.best, state_)) {
    log::info(cat("Stopped early: no gain in eval_", options_.best_metric(), " for ",
                  counted(state_.evaluations_without_gain, "evaluation")));
  }
  folder.prune(state_.best_global_step);
  if (options_.best.load_best_model_at_end) load_best(folder);
}

bool Trainer::finished() const {
  if (is_out_of_patience(options_.best, state_)) return true;
  if (state_.max_steps) return state_.global_step >= *state_.max_steps;
  return static_cast<double>(state_.position.epoch) >= options_.batch.num_train_epochs;
}

Trainer::Update Trainer::step(StepReader& reader) {
  const Stopwatch stopwatch;
  const std::vector<Example> examples = reader.next();
  const uint32_t key = random::key(options_.batch.seed, "dropout", state_.global_step);
  const auto cut = cut_step(examples, engine_.workers.size(), engine_.piece_tokens);
  std::vector<Value> pieces;
  for (const Piece& piece : cut[engine_.workers.rank()]) {
    pieces.push_back(engine_.task.collate(examples_of(piece, examples), key));
  }

  const Update update{engine_.executor.compute_gradients(pieces, engine_.task.counts(examples)),
                      optimiser_->gradient_norm(), schedule_.rate(state_.global_step)};
  if (update.is_finite()) optimiser_->update(update.rate, update.gradient_norm);

  state_.position = reader.position();
  state_.train_runtime += stopwatch.seconds();
  evaluation_.reset();
  count(update, examples);
  return update;
}

void Trainer::count(const Update& update, std::span<const Example> examples) {
  ++state_.global_step;
  state_.examples_seen += std::ssize(examples);
  state_.num_input_tokens_seen += total_tokens(examples);
  state_.epoch = static_cast<double>(state_.position.epoch);
  if (const std::optional<int64_t> size = train_.size()) {
    state_.epoch += steps_for(state_.position.examples, global_batch_size_) /
                    steps_for(*size, global_batch_size_);
  }
  state_.run_loss.add(update.loss, update.is_finite());
  state_.loss_since_log.add(update.loss, update.is_finite());
  state_.skipped_in_a_row = update.is_finite() ? 0 : state_.skipped_in_a_row + 1;
  if (update.is_finite()) return;

  std::vector<std::string> origins;
  for (const Example& example : examples) origins.push_back(engine_.task.origin(example));
  log::warning(cat("step ", state_.global_step, " was not applied: its loss is ", update.loss,
                   " and its gradient norm ", update.gradient_norm,
                   ". Its examples: ", join_some(origins, 64)));
  if (state_.skipped_in_a_row >= kMostSkippedInARow) {
    throw std::runtime_error(cat("training has diverged: ", kMostSkippedInARow,
                                 " steps in a row were not finite\n  Lower --learning_rate."));
  }
}

// In the Trainer's order: log, evaluate, save.
void Trainer::after_step(const Update& update, RunFolder& folder) {
  const CadenceOptions& cadence = options_.cadence;
  const auto due = [&](const Cadence& when) {
    return when.is_due(state_.global_step, state_.position.examples == 0, state_.max_steps);
  };
  for (Callback* callback : callbacks_) callback->on_step(state_, update.loss);

  if (due(cadence.logging()) || (cadence.logging_first_step && state_.global_step == 1)) {
    const LossMean losses = std::exchange(state_.loss_since_log, {});
    log({{"loss", losses.skipped > 0 ? Json() : Json(losses.mean())},
         {"grad_norm", update.gradient_norm},
         {"learning_rate", update.rate},
         {"num_input_tokens_seen", state_.num_input_tokens_seen},
         {"train_runtime", state_.train_runtime}});
  }

  const double waited =
      cadence.eval_strategy == "epoch" ? state_.epoch : static_cast<double>(state_.global_step);
  const bool evaluates =
      cadence.eval_strategy != "no" &&
      (finished() || (due(cadence.evaluating()) && waited >= cadence.eval_delay));
  bool is_best = false;
  if (evaluates) is_best = note_metrics(evaluate_now().metrics, options_, state_);

  const bool saves = cadence.save_strategy != "no";
  if (due(cadence.saving()) || (saves && cadence.save_strategy != "best" && finished()) ||
      (is_best && (saves || options_.best.load_best_model_at_end))) {
    save(folder);
  }
}

void Trainer::log(Json row) {
  row["step"] = state_.global_step;
  row["epoch"] = state_.epoch;
  state_.log_history.push_back(row);
  for (Callback* callback : callbacks_) callback->on_log(state_, row);
}

const Evaluation& Trainer::evaluate_now() {
  const Evaluation& result = evaluation_.emplace(evaluate(engine_, *validation_));
  log(result.json("eval"));
  return result;
}

void Trainer::save(RunFolder& folder) {
  folder.save_checkpoint(state_.global_step, state_.best_global_step, [&](const fs::path& staging) {
    engine_.task.save(engine_.model, staging);
    save_training_state(staging, optimiser_->state(), state_);
  });
}

void Trainer::load_best(const RunFolder& folder) {
  const int64_t best = state_.best_global_step.value_or(state_.global_step);
  if (best == state_.global_step) return;
  const fs::path checkpoint = folder.whole_checkpoint(best);
  log::info(cat("Taking the best model, from ", checkpoint.string()));
  load_tensors(checkpoint, engine_.model.tensors());
  evaluation_.reset();
}

}  // namespace quadriga
