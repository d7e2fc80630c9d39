#pragma once

#include "quadriga/optim/options.h"
#include "quadriga/train/plan/hardware.h"
#include "quadriga/train/plan/heaviest.h"
#include "quadriga/train/plan/plan.h"

namespace quadriga {

// One worker's part in a run, to be played through on paper. There is no formula for memory: the
// executor, the blocks and the optimiser run as they will, and what they take is counted.
struct Rehearsal {
  const Job& job;
  const Layout& layout;
  int workers;
  const OptimiserOptions& optimiser;
  const Heaviest& training;
  const Steps& evaluation;  // each as far as the first value that it reads

  struct Cast {
    std::vector<c10::DeviceType> pools;
    std::vector<size_t> pools_of_stages;
    std::vector<c10::ScalarType> product_types;  // for each stage
    bool flash_attention = false;

    auto operator<=>(const Cast&) const = default;
  };
  // For each pool. Afterwards the model's parameters have no storage that can be used.
  std::vector<Holdings> play(const Cast& cast) const;
};

}  // namespace quadriga
