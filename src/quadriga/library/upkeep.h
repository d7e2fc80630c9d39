#pragma once

#include "quadriga/library/trainer.h"
#include "quadriga/library/user_task.h"

namespace quadriga {

inline const std::string kOwnOptimiserFile = "optimizer.pt";

// Between the loop, on every worker, and the user's objects, which only those that have the
// originals touch. The user's callbacks find the model current, and what they write to it reaches
// all workers.
class Upkeep final : public Callback {
 public:
  Upkeep(const Extras& extras, UserTask& task, const Engine& engine, bool has_original)
      : extras_(extras), task_(task), engine_(engine), has_original_(has_original) {}

  void on_begin(const TrainerState& state, const fs::path& checkpoint) override;
  void on_step_begin(const TrainerState& state) override;
  void on_step(const TrainerState& state, double loss) override;
  void on_epoch_end(const TrainerState& state) override;
  void on_log(const TrainerState& state, const Json& row) override;
  void on_evaluation(const TrainerState& state, const Json& metrics) override;
  void on_save(const TrainerState& state) override;
  void on_end(const TrainerState& state) override;

 private:
  void pass_on(const std::string& name, const std::function<void(Callback&)>& event);
  double fingerprint() const;

  const Extras& extras_;
  UserTask& task_;
  const Engine& engine_;
  bool has_original_;
  std::optional<double> shown_;  // the fingerprint of the user's tensors, while they are current
};

}  // namespace quadriga
