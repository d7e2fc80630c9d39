#pragma once

#include "quadriga/parallel/launch_options.h"

namespace quadriga {

// What a machine's launcher learns by meeting those of the others.
struct Machines {
  Store store;  // new for each attempt, and served by machine 0
  int count = 1;
  int own = 0;
  int first_rank = 0;  // of this machine's workers
  int ranks = 0;       // on all machines, which need not have equally many
  int restarts = 0;    // as machine 0 counts them

  static Machines meet(const LaunchOptions& options, int workers, int restarts);
};

}  // namespace quadriga
