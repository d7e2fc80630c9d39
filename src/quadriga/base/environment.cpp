#include "quadriga/base/environment.h"

#include <cstdlib>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"

namespace quadriga {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<int> number_variable(const char* name, int most) {
  const std::string text = variable(name);
  if (text.empty()) return std::nullopt;
  const std::optional<int64_t> number = parse_integer(text);
  if (!number || *number < 0 || *number > most) {
    throw UserError(
        cat(name, ": expected a whole number from 0 to ", most, ", found ", quote(text)),
        "Correct the environment variable, or unset it.");
  }
  return *number;
}

}  // namespace quadriga
