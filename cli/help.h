#pragma once

#include <optional>
#include <string>
#include <vector>

#include "quadriga/train/command.h"

namespace quadriga {

// The help, the version or the options page, if the arguments ask for one of those and not a run.
std::optional<std::string> requested_text(const std::vector<std::string>& arguments);

}  // namespace quadriga
