#include "quadriga/base/answers.h"

#include <algorithm>
#include <charconv>

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"

namespace quadriga {

double Answers::number(const std::string& option) const {
  const std::string text = options_.find(option)->value_text();
  double value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

void Answers::give(const std::string& option, const Setting& key,
                   const std::vector<std::string>& compatible) {
  if (!key.decides()) return;
  Option* target = options_.find(option);
  if (target == nullptr) return no_effect(key.name, kOnlyInTraining);

  const std::string before = target->value_text();
  if (given(option) && !std::ranges::contains(compatible, before)) {
    first_claims_.try_emplace(option, Claim{before, ""});
  }
  target->set(key);
  const std::string value = target->value_text();
  const std::string flag = cat("--", option, " ");
  const Claim& first = first_claims_.try_emplace(option, Claim{value, key.where}).first->second;
  if (value != first.value) {
    contradict(cat(key.where, " asks for ", flag, value, ", but ",
                   first.key.empty() ? cat(flag, first.value, " is given")
                                     : cat(first.key, " asks for ", first.value)));
  } else if (value != before) {
    changes_.push_back(flag + value);
  }
}

void Answers::no_effect(const std::string& name, std::string_view reason) {
  std::vector<std::string>& names = unused_by_reason_[reason];
  if (!std::ranges::contains(names, name)) names.push_back(name);
}

void Answers::refuse(const std::string& cause, std::string_view remedy) {
  refusals_.emplace_back(cause, remedy);
}

void Answers::check() const {
  auto faults = refusals_;
  if (!contradictions_.empty()) {
    faults.emplace_back(
        join(contradictions_, "\n"),
        "Make them agree, or leave one out. In a config, \"auto\" follows the flag.");
  }
  if (faults.empty()) return;
  std::string earlier;
  for (size_t i = 0; i + 1 < faults.size(); ++i) {
    earlier += cat(UserError(faults[i].first, faults[i].second).what(), "\n");
  }
  throw UserError(earlier + faults.back().first, faults.back().second);
}

void Answers::log() const {
  if (!changes_.empty()) log::info("Mapped to " + join(changes_, " "));
  for (const std::string& line : notes_) log::info(line);
  for (const auto& [reason, names] : unused_by_reason_) {
    log::info(cat(join(names), names.size() == 1 ? " has" : " have", " no effect. ", reason));
  }
}

}  // namespace quadriga
