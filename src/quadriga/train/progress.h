#pragma once

#include <string>

#include "quadriga/base/stopwatch.h"
#include "quadriga/train/callback.h"

namespace quadriga {

// A bar on a terminal. In a log, a plain line after the first step and then twice a minute.
class Progress final : public Callback {
 public:
  void on_step(const TrainerState& state, double loss) override;
  void on_log(const TrainerState& state, const Json& row) override;
  void on_end(const TrainerState& state) override;

 private:
  std::optional<double> loss_;  // smoothed over the last few steps
  Stopwatch since_line_;
};

}  // namespace quadriga
