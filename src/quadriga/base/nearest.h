#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace quadriga {

// The candidate that `text` is most likely a slip for, or nothing if none resembles it.
std::optional<std::string> nearest(std::string_view text,
                                   const std::vector<std::string>& candidates);

}  // namespace quadriga
