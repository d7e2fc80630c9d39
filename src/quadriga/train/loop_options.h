#pragma once

#include "quadriga/device/devices.h"
#include "quadriga/parallel/launch_options.h"
#include "quadriga/parallel/layout_options.h"
#include "quadriga/train/options.h"
#include "quadriga/train/takeover.h"

namespace quadriga {

// The options of every run, be its model a built-in task's or the user's own.
struct LoopOptions {
  TrainerOptions trainer;
  OutputOptions output;
  DeviceOptions devices;
  PrecisionOptions precision;
  LaunchOptions launch;
  LayoutOptions layout;
  bool disable_tqdm = false;

  // As the options have it, on so many workers.
  int64_t global_batch_size(int64_t workers_asked) const {
    const BatchOptions& batch = trainer.batch;
    return batch.global_batch_size.value_or(batch.for_each_device() *
                                            (layout.model_parallel ? 1 : workers_asked));
  }
};

}  // namespace quadriga
