#pragma once

#include <utility>

#include "quadriga/base/files.h"
#include "quadriga/train/state.h"

namespace quadriga {

// Watches a run, and may steer it.
class Callback {
 public:
  virtual ~Callback() = default;

  // `checkpoint` is empty, unless the run has resumed from it.
  virtual void on_begin(const TrainerState& /*state*/, const fs::path& /*checkpoint*/) {}
  virtual void on_step_begin(const TrainerState& /*state*/) {}
  virtual void on_step(const TrainerState& /*state*/, double /*loss*/) {}
  // Also at the end of the run. It follows a log by steps, and precedes all else that is due.
  virtual void on_epoch_end(const TrainerState& /*state*/) {}
  // `row` has just been added to the state's log_history.
  virtual void on_log(const TrainerState& /*state*/, const Json& /*row*/) {}
  // The state's best metric does not count this evaluation yet.
  virtual void on_evaluation(const TrainerState& /*state*/, const Json& /*metrics*/) {}
  virtual void on_save(const TrainerState& /*state*/) {}
  virtual void on_end(const TrainerState& /*state*/) {}

  // Whether it reads or writes a user's model in an event, such as "step_begin". Keeping that model
  // current takes time where the weights are sharded.
  virtual bool uses_model(const std::string& /*event*/) const { return true; }

  enum Request : uint8_t { kLog = 1, kEvaluate = 2, kSave = 4, kEndEpoch = 8, kStop = 16 };
  // From any of the above. It is done at the next chance, on all workers.
  void request(Request what) { requests_ |= what; }
  void request_as(Callback& other) { requests_ |= other.take_requests(); }
  int64_t take_requests() { return std::exchange(requests_, 0); }

 private:
  int64_t requests_ = 0;
};

}  // namespace quadriga
