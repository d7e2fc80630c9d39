#pragma once

#include <cstdint>
#include <vector>

namespace quadriga {

struct Prompt {
  std::vector<int32_t> ids;     // the decoder's start token, or a causal prompt
  std::vector<int32_t> source;  // the encoder's ids, or empty
  int64_t most_new_tokens = 1;  // at least 1
  uint32_t key = 0;             // for sampling
};

struct Generated {
  std::vector<int32_t> ids;  // new tokens only, with the end token if one came
  bool hit_limit = false;    // ended by the limit, a forced end token included
};

}  // namespace quadriga
