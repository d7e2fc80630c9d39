#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace quadriga {

// "1.50 GiB", "12.0 MiB".
std::string size_text(int64_t bytes);

// "11GiB", "1.5 GB" or "500MiB", in bytes. A size needs its unit.
std::optional<int64_t> parse_size(const std::string& text);

}  // namespace quadriga
