#pragma once

#include <string>
#include <vector>

#include "quadriga/base/json.h"
#include "quadriga/parallel/layout.h"

namespace quadriga {

// The bytes that one worker has on one device when it is fullest.
struct Holdings {
  int64_t weights = 0;
  int64_t gradients = 0;
  int64_t optimiser = 0;
  int64_t activations = 0;  // and all else that lives inside a step, such as gathered weights

  int64_t resting() const { return weights + gradients + optimiser; }
  int64_t total() const { return resting() + activations; }
};

struct Budget {
  int worker = 0;
  std::string device;
  bool is_host = false;
  std::vector<size_t> stages;  // none on a host that only keeps the optimiser's state
  Holdings holdings;
  int64_t reserve = 0;  // for the allocator's gaps, and for pieces that were not rehearsed
  int64_t limit = 0;    // on the sum of those
  int64_t runtime = 0;  // set aside besides, for the program and its libraries

  int64_t peak() const { return holdings.total() + reserve; }
  int64_t headroom() const { return limit - peak(); }
  // What the device's own count will show. The host's includes the program.
  int64_t as_measured() const { return peak() + (is_host ? runtime : 0); }
};

// How the workers will run a model.
struct Plan {
  Layout layout;
  int stages = 1;  // devices for each worker
  int64_t piece_tokens = 0;
  int64_t evaluation_tokens = 0;
  std::vector<Budget> budgets;

  // As --strategy names it.
  std::string strategy() const;
  // The budget with the least headroom.
  const Budget& tightest() const;
  bool fits() const { return tightest().headroom() >= 0; }

  // To hand it to the other workers.
  std::string encode() const;
  static Plan decode(const std::string& text);
};

}  // namespace quadriga
