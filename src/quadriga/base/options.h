#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace quadriga {

// One option, bound to the member that holds its value. That member's initial value is the default.
// The flag, the key in a run file, the help and the reference page all derive from this.
class Option {
 public:
  using Target = std::variant<bool*, int64_t*, double*, std::string*, std::vector<std::string>*,
                              std::optional<bool>*, std::optional<int64_t>*, std::optional<double>*>;

  Option& alias(std::string name);
  Option& choices(std::vector<std::string> values);
  Option& at_least(double bound);
  Option& above(double bound);
  Option& at_most(double bound);
  Option& below(double bound);
  Option& required();
  // The value is part of a run's identity: another value gives other weights.
  Option& affects_result();
};

// The options of one command. Each owner has a struct with a `declare(OptionSet&)` member.
class OptionSet {
 public:
  // The heading in the help for the options added from here on.
  void group(std::string title);
  Option& add(std::string name, Option::Target target, std::string help);

  // Whether the user set the option, by flag or in a file.
  bool given(const std::string& name) const;
  // "--name" to its value as text, for each option that affects the result.
  std::map<std::string, std::string> result_values() const;
};

}  // namespace quadriga
