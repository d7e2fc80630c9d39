#pragma once

#include "quadriga/base/answers.h"

namespace quadriga {

// Gives --strategy, --offload and --gradient_checkpointing the values that --fsdp asks for.
// `config` is --fsdp_config, or null.
void map_fsdp(const Setting& flag, const Setting* config, Answers& answers);

// The same for --sharded_ddp, its forerunner in transformers 4.
void map_sharded_ddp(const Setting& flag, Answers& answers);

}  // namespace quadriga
