#pragma once

#include "quadriga/train/plan/choices.h"

namespace quadriga {

// What will run where, and what it will take, with rows for up to `most_devices`.
std::vector<std::string> describe(const Situation& situation, const Plan& plan,
                                  size_t most_devices);
Json describe_as_json(const Situation& situation, const Plan& plan);

// Throws the UserError for a situation in which nothing fits: how much is missing, and what would
// fit.
[[noreturn]] void refuse(const Situation& situation);

}  // namespace quadriga
