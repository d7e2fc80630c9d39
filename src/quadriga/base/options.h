#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace quadriga {

struct Setting;

// One option, bound to the member that holds its value. That member's initial value is the default.
// The flag, the key in a run file, the help and the reference page all derive from this.
class Option {
 public:
  using Target =
      std::variant<bool*, int64_t*, double*, std::string*, std::vector<std::string>*,
                   std::optional<bool>*, std::optional<int64_t>*, std::optional<double>*>;

  Option(std::string name, Target target, std::string help, std::string group);

  Option& alias(std::string name);
  Option& choices(std::vector<std::string> values);
  Option& at_least(double bound);
  Option& above(double bound);
  Option& at_most(double bound);
  Option& below(double bound);
  Option& required();
  // The value is part of a run's identity: another value gives other weights.
  Option& affects_result();
  // The machines of one run may give different values.
  Option& per_machine();

  const std::string& name() const { return names_.front(); }
  // The name, then the aliases.
  const std::vector<std::string>& names() const { return names_; }
  const std::string& help() const { return help_; }
  const std::string& group() const { return group_; }
  // Empty when the option starts unset.
  const std::string& default_text() const { return default_text_; }
  // One text for each value, however the user spelt it.
  std::string value_text() const;
  const Target& target() const { return target_; }
  bool is_required() const { return required_; }
  bool is_switch() const;
  // The values that it takes: "a number, at least 0 and below 1", "one of no, steps, epoch".
  std::string expected() const;

  // Stores the user's value. One that is not as expected is a UserError.
  void set(const Setting& setting);

 private:
  friend class OptionSet;

  struct Bound {
    const char* relation;
    bool (*holds)(double value, double limit);
    double limit;
  };

  template <class Value>
  Value read(const Setting& setting) const;
  void check_choice(const Setting& setting, const std::string& word) const;

  std::vector<std::string> names_;
  Target target_;
  std::string help_;
  std::string group_;
  std::string default_text_;
  std::vector<std::string> choices_;
  std::vector<Bound> bounds_;
  bool required_ = false;
  bool affects_result_ = false;
  bool per_machine_ = false;
  bool given_ = false;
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
  // The same for each option on which all workers must agree.
  std::map<std::string, std::string> shared_values() const;

  // In the order of declaration.
  const std::deque<Option>& options() const { return options_; }
  // By name or alias; null if there is none.
  const Option* find(const std::string& name) const;
  Option* find(const std::string& name);
  // A UserError that names every required option without a value.
  void check_required() const;

 private:
  std::map<std::string, std::string> values_where(bool Option::* mark, bool wanted) const;

  std::string group_ = "Options";
  std::deque<Option> options_;  // a deque keeps valid the references that add() returns
};

}  // namespace quadriga
