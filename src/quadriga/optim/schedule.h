#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace quadriga {

class OptionSet;

struct ScheduleOptions {
  double learning_rate = 5e-5;
  std::string lr_scheduler_type = "linear";
  double warmup_steps = 0;
  double warmup_ratio = 0;

  void declare(OptionSet& options);
};

// The learning rate as a function of the update's number, as in transformers.
class Schedule {
 public:
  // Without a total there is nothing to decay towards, and the rate holds after warm-up.
  Schedule(ScheduleOptions options, std::optional<int64_t> total_updates);

  // `update` counts from 0.
  double rate(int64_t update) const;

 private:
  ScheduleOptions options_;
  std::optional<int64_t> total_;
  double warmup_ = 0;
};

}  // namespace quadriga
