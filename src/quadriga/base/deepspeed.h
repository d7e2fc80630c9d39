#pragma once

#include <span>

#include "quadriga/base/answers.h"
#include "quadriga/base/config_keys.h"

namespace quadriga {

// Gives options the values in the config of --deepspeed, and answers every other key in it.
void map_deepspeed(const Setting& flag, Answers& answers);

// Its part for the sections "optimizer" and "scheduler".
void map_deepspeed_optimiser(ConfigKeys& keys, Answers& answers);

// The keys that give no option its value.
std::span<const FlagRow> other_deepspeed_keys();

}  // namespace quadriga
