#include "quadriga/parallel/layout_options.h"

#include "quadriga/base/error.h"
#include "quadriga/base/options.h"
#include "quadriga/base/strings.h"

namespace quadriga {

void LayoutOptions::declare(OptionSet& options, bool training) {
  options
      .add("strategy", &strategy,
           "How the devices share the model. auto takes the fastest way that fits.")
      .choices({"auto", "data", "zero1", "zero2", "zero3", "pipeline"});
  options.add("model_parallel", &model_parallel,
              "A pipeline over all of a machine's devices, which count as one for the batch.");
  options
      .add("pipeline_stages", &pipeline_stages,
           "The devices in one pipeline. Further devices make further pipelines, which share the "
           "data.")
      .at_least(1);
  if (training) {
    options
        .add("gradient_checkpointing", &gradient_checkpointing,
             "Keep only each block's input, and compute the rest again in backward. Default: if "
             "that is the fastest way to fit.")
        .alias("activation_checkpointing");
    options.add("offload", &offload,
                "Keep AdamW's moments in the host's memory, and update there. Default: likewise.");
  }
  options
      .add("micro_batch_tokens", &micro_batch_tokens,
           "The most tokens that go through the model at once, though never less than one example. "
           "Default: from the plan.")
      .at_least(1)
      .at_most(1 << 30)
      .per_machine();
}

void LayoutOptions::check() const {
  if (!asks_for_pipeline() || (strategy != "zero2" && strategy != "zero3")) return;
  throw UserError(cat("--strategy ", strategy, " cannot be combined with ",
                      model_parallel ? "--model_parallel" : "--pipeline_stages"),
                  "Give one of them. A pipeline does combine with data and zero1.");
}

}  // namespace quadriga
