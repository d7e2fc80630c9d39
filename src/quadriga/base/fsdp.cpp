#include "quadriga/base/fsdp.h"

#include <array>
#include <sstream>

#include "quadriga/base/config_keys.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

using enum TrainerFlag::Answer;
using Strategies = std::map<std::string, std::string>;  // from the other tool's word to ours

const Strategies kFsdpStrategies{{"full_shard", "zero3"},
                                 {"shard_grad_op", "zero2"},
                                 {"no_shard", "data"},
                                 {"hybrid_shard", "zero3"},
                                 {"hybrid_shard_zero2", "zero2"}};
const Strategies kShardedDdpStrategies{
    {"simple", "zero2"}, {"zero_dp_2", "zero2"}, {"zero_dp_3", "zero3"}};

constexpr const char* kTuning = "Only FSDP's own engine is tuned that way.";

constexpr auto kOtherKeys = std::to_array<FlagRow>({
    {kNoEffect,
     "version auto_wrap_policy transformer_layer_cls_to_wrap min_num_params backward_prefetch "
     "backward_prefetch_policy forward_prefetch limit_all_gathers use_orig_params "
     "sync_module_states cpu_ram_efficient_loading state_dict_type xla_fsdp_v2 xla_fsdp_settings "
     "xla_fsdp_grad_ckpt",
     kTuning},
    {kRefused, "xla=false", "On XLA each device holds the whole model."},
});

// `others` are the further words that the caller has answered, for the message.
void map_strategy(const Setting& word, const Strategies& strategies,
                  std::vector<std::string> others, Answers& answers) {
  for (const auto& [name, strategy] : strategies) others.push_back(name);
  const std::string name = choice_of(word, std::move(others));
  answers.give("strategy", word.with(strategies.at(name)), {"auto"});
  if (name.starts_with("hybrid")) {
    answers.note(cat(word.where, ": ", name, " shards over all machines, not within each."));
  }
}

void map_offload(const Setting& key, Answers& answers) {
  answers.give("offload", key);
  if (key.decides() && truth_of(key) && answers.takes("offload")) {
    answers.note(cat(key.where, ": only AdamW's state goes to the host. ", kWeightsStay));
  }
}

// Returns whether one of the flag's words names a strategy.
bool map_words(const Setting& flag, const Strategies& strategies, Answers& answers) {
  if (flag.truth()) return false;
  if (flag.words.empty()) flag.reject("true, or words", "Give one of those.");
  bool has_strategy = false;
  std::istringstream words(lower_case(join(flag.words, " ")));
  for (std::string word; words >> word;) {
    Setting item = flag.with(word);
    item.name = cat("--", flag.name, " ", word);
    if (word == "auto_wrap") {
      answers.no_effect(item.name, kTuning);
    } else if (word == "offload") {
      map_offload(item.with("true"), answers);
    } else {
      map_strategy(item, strategies, {"auto_wrap", "offload"}, answers);
      has_strategy = true;
    }
  }
  return has_strategy;
}

// Returns whether one of the keys names a strategy.
bool map_config(const Setting& config, Answers& answers) {
  ConfigKeys keys(config, "fsdp_");
  bool has_strategy = false;
  for (const char* path : {"reshard_after_forward", "sharding_strategy"}) {
    Setting key = keys.take(path);
    if (!key.decides()) continue;
    if (const auto truth = key.truth()) key = key.with(*truth ? "full_shard" : "shard_grad_op");
    for (std::string& word : key.words) word = lower_case(word);
    map_strategy(key, kFsdpStrategies, {}, answers);
    has_strategy = true;
  }
  for (const char* path : {"cpu_offload", "offload_params"}) map_offload(keys.take(path), answers);
  // False leaves it to the flag, which in the Trainer is a second way to turn it on.
  const Setting checkpointing = keys.take("activation_checkpointing");
  if (checkpointing.decides() && truth_of(checkpointing)) {
    answers.give("gradient_checkpointing", checkpointing);
  }
  keys.answer_rest(kOtherKeys, answers);
  return has_strategy;
}

}  // namespace

void map_fsdp(const Setting& flag, const Setting* config, Answers& answers) {
  bool has_strategy = map_words(flag, kFsdpStrategies, answers);
  if (config != nullptr) has_strategy |= map_config(*config, answers);
  if (!has_strategy) answers.give("strategy", flag.with("zero3"), {"auto"});
}

void map_sharded_ddp(const Setting& flag, Answers& answers) {
  if (map_words(flag, kShardedDdpStrategies, answers)) return;
  answers.give("strategy", flag.with("zero2"), {"auto"});
}

}  // namespace quadriga
