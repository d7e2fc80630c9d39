#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "quadriga/nn/search/prompt.h"
#include "quadriga/nn/search/settings.h"

namespace quadriga::search {

// What the settings allow after a text.
struct Allowed {
  std::span<const int32_t> forced;  // if any: these score 0, and no other may follow
  std::vector<int32_t> banned;      // even if forced; a token may be named more than once
};

// `ids` is the prompt's, then the new tokens so far. The result points into `settings`.
Allowed allowed_after(const SearchSettings& settings, const Prompt& prompt,
                      std::span<const int32_t> ids);

}  // namespace quadriga::search
