#include "quadriga/base/deepspeed.h"

#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

// The key of an offload section that says where to. Null unless that is "cpu" or "none".
Setting take_device(const std::string& section, ConfigKeys& keys, Answers& answers) {
  Setting device = keys.take(cat("zero_optimization.", section, ".device"));
  if (!device.decides()) return {.form = Setting::Form::kNull};
  if (choice_of(device, {"none", "cpu", "nvme"}) != "nvme") return device;
  answers.refuse(cat(device.where, ": \"nvme\" is not supported"),
                 "Nothing is offloaded to a disk. Give \"cpu\" or \"none\".");
  return {.form = Setting::Form::kNull};
}

void map_zero(ConfigKeys& keys, Answers& answers) {
  if (const Setting stage = keys.take("zero_optimization.stage"); stage.decides()) {
    const std::string number = choice_of(stage, {"0", "1", "2", "3"});
    answers.give("strategy", stage.with(number == "0" ? "data" : "zero" + number), {"auto"});
  }
  answers.give("offload", keys.take("zero_optimization.cpu_offload"));
  if (const Setting device = take_device("offload_optimizer", keys, answers); device.decides()) {
    answers.give("offload", device.with(device.words.front() == "cpu" ? "true" : "false"));
  }
  if (const Setting device = take_device("offload_param", keys, answers); device.decides()) {
    answers.no_effect(device.name, kWeightsStay);
  }
}

void map_precision(ConfigKeys& keys, Answers& answers) {
  const auto map = [&](const std::string& path, const std::string& type, const std::string& other) {
    const Setting enabled = keys.take(path);
    answers.give(type, enabled);
    if (enabled.decides() && truth_of(enabled)) answers.give(other, enabled.with("false"));
  };
  map("fp16.enabled", "fp16", "bf16");
  map("bf16.enabled", "bf16", "fp16");
  map("bfloat16.enabled", "bf16", "fp16");
}

// DeepSpeed wants the whole batch to be the other two x the number of devices. That number is not
// known here and does not change the result, so the sizes need only fit some number.
void map_batch(ConfigKeys& keys, Answers& answers) {
  std::vector<std::string> terms;
  std::vector<int64_t> sizes;
  bool any_key = false;
  for (const auto& [path, option] :
       {std::pair("train_batch_size", "global_batch_size"),
        std::pair("train_micro_batch_size_per_gpu", "per_device_train_batch_size"),
        std::pair("gradient_accumulation_steps", "gradient_accumulation_steps")}) {
    const Setting key = keys.take(path);
    answers.give(option, key);
    if (!answers.given(option)) continue;
    any_key |= key.decides();
    sizes.push_back(static_cast<int64_t>(answers.number(option)));
    terms.push_back(cat(key.decides() ? key.where : cat("--", option), " (", sizes.back(), ")"));
  }
  if (!any_key || !answers.given("global_batch_size")) return;
  int64_t for_each_device = 1;
  for (size_t i = 1; i < sizes.size(); ++i) for_each_device *= sizes[i];
  if (sizes.front() % for_each_device == 0) return;
  answers.contradict(
      cat(terms.front(), " is not a multiple of ", join({terms.begin() + 1, terms.end()}, " x ")));
}

}  // namespace

void map_deepspeed(const Setting& flag, Answers& answers) {
  ConfigKeys keys(flag);
  map_zero(keys, answers);
  map_precision(keys, answers);
  map_batch(keys, answers);
  answers.give("max_grad_norm", keys.take("gradient_clipping"));
  map_deepspeed_optimiser(keys, answers);
  keys.answer_rest(other_deepspeed_keys(), answers);
}

}  // namespace quadriga
