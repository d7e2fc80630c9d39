#include "quadriga/base/strings.h"

#include <cctype>
#include <charconv>
#include <iomanip>

#include "quadriga/base/json.h"

namespace quadriga {

std::string fixed(double value, int decimals) {
  return cat(std::fixed, std::setprecision(decimals), value);
}

std::string counted(int64_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (auto at = std::ssize(digits) - 3; at > (count < 0 ? 1 : 0); at -= 3) digits.insert(at, ",");
  return cat(digits, " ", noun, count == 1 ? "" : "s");
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) text.append(i == 0 ? "" : separator).append(items[i]);
  return text;
}

std::string join_some(const std::vector<std::string>& items, size_t most) {
  if (items.size() <= most) return join(items);
  const auto end = items.begin() + static_cast<std::ptrdiff_t>(most);
  return cat(join({items.begin(), end}), " and ", items.size() - most, " more");
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string first_line(std::string_view text) {
  return std::string(text.substr(0, text.find('\n')));
}

std::string quote(std::string_view text) {
  constexpr size_t kLongest = 80;
  const Json shown = cat(text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
  return shown.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace quadriga
