#pragma once

#include <cstdint>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace quadriga {

// The arguments, streamed one after another. Give paths as `path.string()`: streams quote them.
template <class... Parts>
std::string cat(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

std::string fixed(double value, int decimals);

// "1 row", "3,394 rows".
std::string counted(int64_t count, std::string_view noun);

std::string join(const std::vector<std::string>& items, std::string_view separator = ", ");

// As join, but past `most` items ends with "and 12 more".
std::string join_some(const std::vector<std::string>& items, size_t most = 8);

// ASCII letters only.
std::string lower_case(std::string_view text);
std::optional<int64_t> parse_integer(std::string_view text);

// Of an error's message, its cause without the remedy.
std::string first_line(std::string_view text);

// A user's text for a message: in quotes, shortened, with control characters escaped.
std::string quote(std::string_view text);

}  // namespace quadriga
