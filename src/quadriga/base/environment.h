#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace quadriga {

// Empty if the variable is not set.
std::string variable(const char* name);

// Nothing if it is unset or empty. Anything but a whole number from 0 to `most` is a UserError.
std::optional<int> number_variable(const char* name, int most = 1 << 20);

}  // namespace quadriga
