#pragma once

#include <optional>
#include <string>
#include <vector>

#include "quadriga/parallel/watch.h"

namespace quadriga {

// quadriga launch [flags] PROGRAM [its arguments]
std::optional<Failure> launch_program(const std::vector<std::string>& arguments);

}  // namespace quadriga
