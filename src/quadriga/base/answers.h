#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "quadriga/base/options.h"
#include "quadriga/base/setting.h"

namespace quadriga {

inline constexpr std::string_view kOnlyInTraining = "Only the train command uses that.";
inline constexpr const char* kWeightsStay = "Weights are never offloaded; see quadriga plan.";

// What becomes of the flags and keys that are not a command's own options. Each gives an option its
// value, has no effect, or is refused. Faults are collected, so that one message names them all.
class Answers {
 public:
  explicit Answers(OptionSet& options) : options_(options) {}

  // Whether the command has the option.
  bool takes(const std::string& option) const { return options_.find(option) != nullptr; }
  // Whether a flag or a key has set it.
  bool given(const std::string& option) const { return options_.given(option); }
  // The present value of a numeric option that the command has; 0 if it is unset.
  double number(const std::string& option) const;

  // Sets the option as a flag would, unless the key is null or "auto". It is a contradiction if a
  // key gave another value, or a flag gave one that is not among `compatible`.
  void give(const std::string& option, const Setting& key,
            const std::vector<std::string>& compatible = {});
  // `reason` is a sentence that outlives this object. Names that share one share a line of the log.
  void no_effect(const std::string& name, std::string_view reason);
  void note(std::string line) { notes_.push_back(std::move(line)); }
  void contradict(std::string cause) { contradictions_.push_back(std::move(cause)); }
  void refuse(const std::string& cause, std::string_view remedy);

  // A UserError that names every contradiction and refusal, if there is one.
  void check() const;
  void log() const;

 private:
  struct Claim {
    std::string value;
    std::string key;  // its `where`; empty for a flag
  };

  OptionSet& options_;
  std::map<std::string, Claim> first_claims_;  // by option
  std::vector<std::string> changes_;
  std::map<std::string_view, std::vector<std::string>> unused_by_reason_;
  std::vector<std::string> notes_;
  std::vector<std::string> contradictions_;
  std::vector<std::pair<std::string, std::string>> refusals_;  // cause, remedy
};

}  // namespace quadriga
