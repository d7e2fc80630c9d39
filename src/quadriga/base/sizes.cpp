#include "quadriga/base/sizes.h"

#include <cmath>
#include <sstream>

#include "quadriga/base/strings.h"

namespace quadriga {

std::string size_text(int64_t bytes) {
  const double mebibytes = std::ldexp(static_cast<double>(bytes), -20);
  return mebibytes < 100 ? fixed(mebibytes, 1) + " MiB" : fixed(mebibytes / 1024, 2) + " GiB";
}

std::optional<int64_t> parse_size(const std::string& text) {
  constexpr double kLargest = 1e18;
  double number = 0;
  std::string unit;
  std::istringstream words(text);
  if (!(words >> number >> unit) || !words.eof()) return std::nullopt;
  unit = lower_case(unit);
  const size_t power = std::string_view("kmgt").find(unit.front());
  const std::string rest = unit.substr(1);
  if (power == std::string_view::npos || (rest != "b" && rest != "ib")) return std::nullopt;
  const double bytes = number * std::pow(rest == "b" ? 1000 : 1024, power + 1);
  if (bytes < 1 || bytes > kLargest) return std::nullopt;
  return std::llround(bytes);
}

}  // namespace quadriga
