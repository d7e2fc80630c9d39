#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "quadriga/base/answers.h"
#include "quadriga/base/setting.h"
#include "quadriga/base/trainer_flags.h"

namespace quadriga {

// The keys of another tool's config, by paths such as "optimizer.params.lr". It keeps account of
// those that are read, so that none goes unanswered.
class ConfigKeys {
 public:
  // The flag's value is a file's path, JSON text, or a mapping in a run file. A top-level key may
  // have `optional_prefix` before its name.
  explicit ConfigKeys(const Setting& flag, std::string_view optional_prefix = "");

  bool has(const std::string& path) const;
  // The caller answers for the key and all below it. It is named by its path, and null if absent.
  Setting take(const std::string& path);
  // The same, with the value that the other tool assumes for an absent key.
  Setting take(const std::string& path, const std::string& assumed);

  // Answers each key that was not taken from `table`, where a section stands for all its keys. A
  // key that the table lacks is refused.
  void answer_rest(std::span<const FlagRow> table, Answers& answers);

 private:
  void add(const std::vector<Setting>& entries, const std::string& section);
  void answer(const Setting& key, const TrainerFlag& rule, Answers& answers) const;
  void refuse_unknown(const Setting& key, Answers& answers) const;

  std::string before_;                   // the start of an absent key's `where`
  std::map<std::string, Setting> keys_;  // sections too
  std::set<std::string> answered_;
  std::set<std::string> known_;  // the paths that a config may have, with their sections
};

// A key's value. One of another kind is a UserError.
bool truth_of(const Setting& key);
int64_t count_of(const Setting& key);
double share_of(const Setting& key);
std::string choice_of(const Setting& key, std::vector<std::string> choices);

}  // namespace quadriga
