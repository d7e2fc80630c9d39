#include "quadriga/train/identity.h"

#include <set>

#include "quadriga/base/strings.h"

namespace quadriga {

std::vector<RunIdentity::Difference> RunIdentity::differences_from(
    const RunIdentity& stored) const {
  std::vector<Difference> found;
  const auto compare = [&](const std::string& part, const std::string& was,
                           const std::string& now) {
    if (was == now) return;
    const auto shown = [](const std::string& value) { return value.empty() ? "unset" : value; };
    // The other parts are hashes.
    const bool is_flag = part.starts_with("--");
    found.push_back(
        {part, is_flag ? cat(part, " (was ", shown(was), ", now ", shown(now), ")") : part});
  };
  // A part that only one side has is an option that a release added or dropped. It is compared
  // only if this says what the runs before it did.
  static const Identity before_the_option{{"--optim", "adamw_torch"},
                                          {"--decay_all_weights", "false"},
                                          {"--lora_r", ""},
                                          {"--freeze_encoder", "false"},
                                          {"--freeze_embeds", "false"}};
  Identity earlier = stored.parts;
  earlier.insert(before_the_option.begin(), before_the_option.end());
  for (const auto& [part, now] : parts) {
    if (earlier.contains(part)) compare(part, earlier.at(part), now);
  }
  if (!device_batch_size || device_batch_size != stored.device_batch_size) {
    compare("--global_batch_size", cat(stored.global_batch_size), cat(global_batch_size));
  }
  return found;
}

std::string describe(const std::vector<RunIdentity::Difference>& differences) {
  std::vector<std::string> texts;
  texts.reserve(differences.size());
  for (const auto& difference : differences) texts.push_back(difference.text);
  return join(texts);
}

std::vector<RunIdentity::Difference> RunIdentity::obstacles_to_resuming(
    const RunIdentity& stored) const {
  // The stored place in the data, the stored tensors or the best score would mean something else.
  static const std::set<std::string> fixed_parts{"training data",
                                                 "validation data",
                                                 "generation settings",
                                                 "labels",
                                                 "adapter's base",
                                                 "tokenizer",
                                                 "model's tensors",
                                                 "--crf",
                                                 "--task",
                                                 "--lora_r",
                                                 "--freeze_encoder",
                                                 "--freeze_embeds",
                                                 "--optim",
                                                 "--seed",
                                                 "--data_seed",
                                                 "--global_batch_size",
                                                 "--metric_for_best_model",
                                                 "--greater_is_better"};
  std::vector<Difference> found = differences_from(stored);
  std::erase_if(found, [](const Difference& one) { return !fixed_parts.contains(one.part); });
  return found;
}

}  // namespace quadriga
