#include <algorithm>
#include <array>

#include "quadriga/base/deepspeed.h"
#include "quadriga/base/json.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

// What DeepSpeed assumes for an absent key.
constexpr const char* kUsualRate = "0.001";
constexpr const char* kUsualWarmup = "1000";

struct Scheduler {
  std::string_view type;
  // The Trainer's schedule of the same outline, which as a flag does not contradict the type.
  const char* alike;
};

constexpr auto kSchedulers = std::to_array<Scheduler>({{"WarmupLR", "constant_with_warmup"},
                                                       {"WarmupDecayLR", "linear"},
                                                       {"WarmupCosineLR", "cosine"}});

std::string one_word(const Setting& key) {
  return key.form == Setting::Form::kWords && key.words.size() == 1 ? key.words.front() : "";
}

void refuse_type(const std::string& section, const std::string& known, ConfigKeys& keys,
                 Answers& answers) {
  const Setting type = keys.take(section + ".type");
  answers.refuse(cat(type.where, ": expected ", known, ", found ", type.shown()),
                 cat("Give one of those, or leave out \"", section, "\" for the flags to decide."));
  keys.take(section);
}

void map_betas(ConfigKeys& keys, Answers& answers) {
  const std::string path = "optimizer.params.betas";
  Setting first = keys.take(path, "0.9");
  Setting second = keys.take(path, "0.999");
  if (const Setting both = keys.take(path); both.decides()) {
    if (both.words.size() != 2) both.reject("a list of two numbers", "Give two, or \"auto\".");
    first = both.with(both.words[0]);
    second = both.with(both.words[1]);
  }
  answers.give("adam_beta1", first);
  answers.give("adam_beta2", second);
}

void map_decay(bool is_adamw, ConfigKeys& keys, Answers& answers) {
  // Despite its name, DeepSpeed's Adam is AdamW unless this key says otherwise.
  const Setting mode = keys.take("optimizer.params.adam_w_mode", "true");
  const bool decoupled = truth_of(mode) || is_adamw;
  const bool is_torch_adamw = truth_of(keys.take("optimizer.params.torch_adam")) && decoupled;
  const Setting decay = keys.take("optimizer.params.weight_decay", is_torch_adamw ? "0.01" : "0");
  answers.give("weight_decay", decay);
  if (answers.number("weight_decay") == 0) return;
  if (!decoupled) {
    answers.refuse(cat(mode.where, ": false is not supported with a weight decay"),
                   "Decay is decoupled, and never added to the gradient. Give true, or no decay.");
  }
  answers.give("decay_all_weights", decay.with("true"));
}

void map_optimizer(ConfigKeys& keys, Answers& answers) {
  const Setting type = keys.take("optimizer.type");
  const std::string name = lower_case(one_word(type));
  if (name != "adam" && name != "adamw") {
    return refuse_type("optimizer", "Adam or AdamW", keys, answers);
  }
  answers.give("optim", type.with("adamw_torch"), {"adamw_torch_fused", "adamw_hf"});
  answers.give("adafactor", type.with("false"));
  const bool is_overridden = keys.has("scheduler.params.warmup_max_lr");
  answers.give("learning_rate",
               keys.take("optimizer.params.lr", is_overridden ? "auto" : kUsualRate));
  map_betas(keys, answers);
  answers.give("adam_epsilon", keys.take("optimizer.params.eps", "1e-8"));
  map_decay(name == "adamw", keys, answers);
}

void map_warmup_length(ConfigKeys& keys, Answers& answers) {
  const Setting steps = keys.take("scheduler.params.warmup_num_steps", kUsualWarmup);
  if (!steps.decides()) return;
  if (answers.number("warmup_ratio") > 0 && answers.number("warmup_steps") == 0) {
    return answers.contradict(cat(steps.where, " asks for --warmup_steps ", count_of(steps),
                                  ", but --warmup_ratio is given"));
  }
  answers.give("warmup_steps", steps.with(cat(count_of(steps))));
}

// The Trainer, too, wants the schedule to be as long as the run.
void map_length(ConfigKeys& keys, Answers& answers) {
  const Setting total = keys.take("scheduler.params.total_num_steps");
  if (!total.decides()) return;
  if (count_of(total) == 0) total.reject("at least 1", "Give the run's steps, or \"auto\".");
  if (answers.given("num_train_epochs") && answers.number("max_steps") <= 0) {
    return answers.contradict(cat(total.where, " asks for --max_steps ", count_of(total),
                                  ", but --num_train_epochs is given"));
  }
  answers.give("max_steps", total, {"-1"});
}

void map_cosine_rates(ConfigKeys& keys, Answers& answers) {
  answers.give("cos_min_ratio", keys.take("scheduler.params.cos_min_ratio", "0.0001"));
  const Setting ratio = keys.take("scheduler.params.warmup_min_ratio", "0");
  if (!ratio.decides()) return;
  const double start = share_of(ratio) * answers.number("learning_rate");
  answers.give("warmup_min_lr", ratio.with(Json(start).dump()));
}

void map_scheduler(ConfigKeys& keys, Answers& answers) {
  const Setting type = keys.take("scheduler.type");
  const std::string name = one_word(type);
  const auto scheduler = std::ranges::find(kSchedulers, name, &Scheduler::type);
  if (scheduler == kSchedulers.end()) {
    return refuse_type("scheduler", "WarmupLR, WarmupDecayLR or WarmupCosineLR", keys, answers);
  }
  answers.give("lr_scheduler_type", type, {scheduler->alike});
  answers.give("warmup_type", keys.take("scheduler.params.warmup_type", "log"));
  map_warmup_length(keys, answers);
  if (name != "WarmupLR") map_length(keys, answers);
  if (name == "WarmupCosineLR") return map_cosine_rates(keys, answers);
  answers.give("warmup_min_lr", keys.take("scheduler.params.warmup_min_lr", "0"));
  // Without this key WarmupLR rises to the optimiser's rate, and WarmupDecayLR does not.
  answers.give("learning_rate", keys.take("scheduler.params.warmup_max_lr",
                                          name == "WarmupLR" ? "auto" : kUsualRate));
}

}  // namespace

void map_deepspeed_optimiser(ConfigKeys& keys, Answers& answers) {
  // In this order, since a schedule may be relative to the optimiser's rate.
  for (const auto& [section, map] :
       {std::pair("optimizer", &map_optimizer), std::pair("scheduler", &map_scheduler)}) {
    if (!keys.has(section)) continue;
    if (answers.takes("learning_rate")) {
      map(keys, answers);
    } else {
      answers.no_effect(keys.take(section).name, kOnlyInTraining);
    }
  }
}

}  // namespace quadriga
