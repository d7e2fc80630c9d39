#include "quadriga/optim/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/options.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

constexpr double kPolynomialFloor = 1e-7;
constexpr double kTimescaleWithoutWarmup = 10000;
constexpr double kShortestDeepSpeedWarmup = 2;

void report_unused(const ScheduleOptions& options) {
  const ScheduleOptions usual;
  const auto report = [&](const char* flag) {
    log::info(cat(flag, " has no effect on the schedule ", options.lr_scheduler_type));
  };
  if (!options.is_deepspeed()) {
    if (options.warmup_type != usual.warmup_type) report("--warmup_type");
    if (options.warmup_min_lr != usual.warmup_min_lr) report("--warmup_min_lr");
  }
  if (options.lr_scheduler_type != "WarmupCosineLR" &&
      options.cos_min_ratio != usual.cos_min_ratio) {
    report("--cos_min_ratio");
  }
}

}  // namespace

void ScheduleOptions::declare(OptionSet& options) {
  options.add("learning_rate", &learning_rate, "The highest rate of the schedule.")
      .at_least(0)
      .affects_result();
  options
      .add("lr_scheduler_type", &lr_scheduler_type,
           "How the rate falls after warm-up. The Warmup names are DeepSpeed's schedules.")
      .choices({"linear", "cosine", "polynomial", "constant", "constant_with_warmup",
                "inverse_sqrt", "WarmupLR", "WarmupDecayLR", "WarmupCosineLR"})
      .affects_result();
  options.add("warmup_steps", &warmup_steps, "Steps of warm-up; below 1, a share of the run.")
      .at_least(0)
      .affects_result();
  options
      .add("warmup_ratio", &warmup_ratio, "Warm-up as a share of the run, if no steps are given.")
      .at_least(0)
      .at_most(1)
      .affects_result();
  options.add("warmup_type", &warmup_type, "How the rate rises in DeepSpeed's schedules.")
      .choices({"log", "linear"})
      .affects_result();
  options.add("warmup_min_lr", &warmup_min_lr, "The rate that DeepSpeed's schedules rise from.")
      .at_least(0)
      .affects_result();
  options.add("cos_min_ratio", &cos_min_ratio, "Where WarmupCosineLR ends, as a share of the peak.")
      .at_least(0)
      .at_most(1)
      .affects_result();
}

Schedule::Schedule(ScheduleOptions options, std::optional<int64_t> total_updates)
    : options_(std::move(options)), total_(total_updates) {
  const double share = options_.warmup_steps > 0 ? options_.warmup_steps : options_.warmup_ratio;
  if (options_.warmup_steps > 0 && options_.warmup_ratio > 0) {
    log::info("--warmup_ratio has no effect: --warmup_steps is given too");
  }
  if (options_.warmup_steps >= 1) {
    warmup_ = std::floor(options_.warmup_steps);
  } else if (total_) {
    warmup_ = std::ceil(static_cast<double>(*total_) * share);
  } else if (share > 0) {
    throw UserError("the warm-up is a share of the run, but the data has no known length",
                    "Give --max_steps, or a whole number of --warmup_steps.");
  }
  if (options_.lr_scheduler_type == "constant" && warmup_ > 0) {
    log::info("The constant schedule has no warm-up; constant_with_warmup has one");
    warmup_ = 0;
  }
  if (options_.is_deepspeed()) warmup_ = std::max(warmup_, kShortestDeepSpeedWarmup);
  report_unused(options_);
}

double Schedule::rate(int64_t update) const {
  if (options_.is_deepspeed()) return deepspeed_rate(update);
  const std::string& type = options_.lr_scheduler_type;
  const double peak = options_.learning_rate;
  const auto done = static_cast<double>(update);
  if (done < warmup_) return peak * done / warmup_;
  if (type == "inverse_sqrt") {
    const double timescale = warmup_ > 0 ? warmup_ : kTimescaleWithoutWarmup;
    return peak * std::sqrt(timescale / (done - warmup_ + timescale));
  }
  if (type.starts_with("constant") || !total_) return peak;

  const double progress = (done - warmup_) / std::max(1.0, static_cast<double>(*total_) - warmup_);
  if (type == "cosine") return peak * (1 + std::cos(std::numbers::pi * progress)) / 2;
  return std::lerp(peak, type == "polynomial" ? std::min(kPolynomialFloor, peak) : 0.0, progress);
}

double Schedule::deepspeed_rate(int64_t update) const {
  const std::string& type = options_.lr_scheduler_type;
  const double peak = options_.learning_rate;
  const double start = options_.warmup_min_lr;
  // DeepSpeed's count reaches 0 only after the first update, which has a rate of its own.
  if (update == 0) return type == "WarmupCosineLR" ? 0 : start;
  const auto count = static_cast<double>(update - 1);
  if (count < warmup_) {
    const bool is_log = options_.warmup_type == "log";
    return std::lerp(start, peak, is_log ? std::log1p(count) / std::log(warmup_) : count / warmup_);
  }
  if (type == "WarmupLR" || !total_) return peak;

  const double span = std::max(1.0, static_cast<double>(*total_) - warmup_);
  if (type == "WarmupDecayLR") return std::lerp(peak, start, (count - warmup_) / span);
  const double height = (1 + std::cos(std::numbers::pi * (count + 1 - warmup_) / span)) / 2;
  return peak * std::lerp(options_.cos_min_ratio, 1.0, height);
}

}  // namespace quadriga
