#pragma once

#include <memory>
#include <vector>

#include "quadriga/optim/optimiser.h"
#include "quadriga/train/callback.h"
#include "quadriga/train/evaluation.h"
#include "quadriga/train/gradient.h"
#include "quadriga/train/options.h"
#include "quadriga/train/run_folder.h"

namespace quadriga {

// The one loop. Every worker runs it, and reaches the same decisions from the same numbers.
class Loop {
 public:
  using MakeOptimiser = std::function<std::unique_ptr<Optimiser>()>;

  // `validation` may be null. Options that cannot work with this task and data are refused here.
  Loop(const Engine& engine, TrainerOptions options, int64_t global_batch_size,
       const ExampleSource& train, const ExampleSource* validation,
       const MakeOptimiser& make_own = {});

  void add(Callback& callback) { callbacks_.push_back(&callback); }
  // From now on, all workers hear what any worker's callbacks request. All call this, or none.
  void heed_requests() { heeds_ = true; }

  // Trains to the end, from where the folder says. The model then holds the weights to export.
  // A deferred stop signal on any worker is thrown as Stopped on all. At a fault in a stream it
  // saves first.
  void train(RunFolder& folder);
  // Unless this step is saved already.
  void save_before_stopping(RunFolder& folder);

  const TrainerState& state() const { return state_; }
  // The run's figures so far, under the Trainer's names.
  Json results() const;
  // The evaluation of the weights that the model holds, if there has been one.
  const std::optional<Evaluation>& evaluation() const { return evaluation_; }

 private:
  Portions stored_weights() const;
  void tell(const std::function<void(Callback&)>& event);
  bool take_request(Callback::Request what);
  void resume(RunFolder& folder);
  bool ends_at(int64_t steps, const DataPosition& position) const;
  bool finished() const;
  std::optional<int64_t> saves_left() const;
  Step take_step(Feed& feed, RunFolder& folder);
  Gradient step(Feed& feed, RunFolder& folder);
  void count(const Gradient& gradient, std::span<const Example> examples);
  bool is_due(const Cadence& when) const;
  void log_losses(const Gradient& gradient);
  void after_step(const Gradient& gradient, RunFolder& folder);
  void evaluate_and_save(RunFolder& folder);
  void log(Json row);
  const Evaluation& evaluate_now();
  void save(RunFolder& folder);
  void load_best(const RunFolder& folder);

  Engine engine_;
  TrainerOptions options_;
  int64_t global_batch_size_;
  const ExampleSource& train_;
  const ExampleSource* validation_;
  TrainerState state_;
  Schedule schedule_;
  std::unique_ptr<Optimiser> optimiser_;
  std::optional<Evaluation> evaluation_;
  std::vector<Callback*> callbacks_;
  bool heeds_ = false;
  int64_t requests_ = 0;
  int64_t saved_step_ = 0;
  bool pipe_ended_ = false;
};

}  // namespace quadriga
