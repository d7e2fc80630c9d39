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
  std::string warmup_type = "log";
  double warmup_min_lr = 0;
  double cos_min_ratio = 1e-4;

  void declare(OptionSet& options);

  bool is_deepspeed() const { return lr_scheduler_type.starts_with("Warmup"); }
};

// The learning rate as a function of the update's number, as in transformers or in DeepSpeed.
class Schedule {
 public:
  // Without a total there is nothing to decay towards, and the rate holds after warm-up.
  Schedule(ScheduleOptions options, std::optional<int64_t> total_updates);

  // `update` counts from 0.
  double rate(int64_t update) const;

 private:
  double deepspeed_rate(int64_t update) const;

  ScheduleOptions options_;
  std::optional<int64_t> total_;
  double warmup_ = 0;
};

}  // namespace quadriga
