#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace quadriga {

// Levenshtein's, in bytes and ignoring case.
size_t edit_distance(std::string_view from, std::string_view to);

// The candidate that `text` is most likely a slip for, or nothing if none resembles it.
std::optional<std::string> nearest(std::string_view text,
                                   const std::vector<std::string>& candidates);

}  // namespace quadriga
