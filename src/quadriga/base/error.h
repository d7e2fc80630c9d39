#pragma once

#include <stdexcept>
#include <string>

namespace quadriga {

inline constexpr int kUserErrorStatus = 2;

// The user's input or options are at fault: exit status 2. `cause` says where, what was expected
// and what was found; `remedy` is a sentence that says what to do. Any other exception is status 1.
class UserError : public std::runtime_error {
 public:
  UserError(const std::string& cause, const std::string& remedy)
      : std::runtime_error(cause + "\n  " + remedy) {}
};

}  // namespace quadriga
