#pragma once

#include "quadriga/nn/executor.h"
#include "quadriga/nn/search/search.h"

namespace quadriga {

// Continues each prompt with a transformer under a LanguageHead. Only rows that are still searching
// go through the model, one token each, over a cache of the keys and values before it.
std::vector<Generated> generate(Executor& executor, const SearchSettings& settings,
                                const std::vector<Prompt>& prompts);

}  // namespace quadriga
