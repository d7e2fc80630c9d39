#include "quadriga/base/config_keys.h"

#include <algorithm>

#include "quadriga/base/files.h"
#include "quadriga/base/nearest.h"
#include "quadriga/base/run_file.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

using Form = Setting::Form;

// Empty at the top level.
std::string section_of(const std::string& path) {
  const size_t dot = path.rfind('.');
  return dot == std::string::npos ? "" : path.substr(0, dot);
}

std::string last_name(const std::string& path) { return path.substr(path.rfind('.') + 1); }

void insert_with_sections(std::string path, std::set<std::string>& paths) {
  for (; !path.empty(); path = section_of(path)) paths.insert(path);
}

bool is_within(std::string path, const std::set<std::string>& paths) {
  while (!path.empty() && !paths.contains(path)) path = section_of(path);
  return !path.empty();
}

}  // namespace

ConfigKeys::ConfigKeys(const Setting& flag, std::string_view optional_prefix) {
  std::vector<Setting> entries = flag.entries;
  before_ = flag.where + ".";
  if (entries.empty()) {
    if (flag.form != Form::kWords || flag.words.size() != 1) {
      flag.reject("a JSON file's path, or JSON text", "Give one of those, with text in quotes.");
    }
    const std::string& word = flag.words.front();
    const bool is_text = word.find('{') < word.find_first_not_of(" \t\r\n{");
    const std::string source = is_text ? flag.where : word;
    before_ = source + ": ";
    if (is_text) {
      entries = read_json_settings(word, source);
    } else {
      entries = is_run_file(word) ? read_run_file(word) : read_json_settings(read_file(word), word);
    }
  }
  for (Setting& entry : entries) {
    if (entry.name.starts_with(optional_prefix)) entry.name.erase(0, optional_prefix.size());
  }
  add(entries, "");
}

void ConfigKeys::add(const std::vector<Setting>& entries, const std::string& section) {
  for (Setting key : entries) {
    key.name.insert(0, section);
    add(key.entries, key.name + ".");
    keys_[key.name] = key;
  }
}

bool ConfigKeys::has(const std::string& path) const {
  return keys_.contains(path) && keys_.at(path).form != Form::kNull;
}

Setting ConfigKeys::take(const std::string& path) {
  answered_.insert(path);
  insert_with_sections(path, known_);
  return has(path) ? keys_.at(path) : Setting{path, before_ + path, Form::kNull};
}

Setting ConfigKeys::take(const std::string& path, const std::string& assumed) {
  Setting key = take(path);
  if (key.form != Form::kNull) return key;
  key.where += ", by its absence,";
  return key.with(assumed);
}

void ConfigKeys::answer_rest(std::span<const FlagRow> table, Answers& answers) {
  const std::vector<TrainerFlag> rules = expand_rows(table);
  for (const TrainerFlag& rule : rules) insert_with_sections(rule.name, known_);
  for (const auto& [path, key] : keys_) {  // a section comes before its keys
    if (is_within(path, answered_)) continue;
    const auto rule = std::ranges::find(rules, path, &TrainerFlag::name);
    if (rule != rules.end()) {
      answer(key, *rule, answers);
    } else if (!known_.contains(path)) {
      refuse_unknown(key, answers);
    } else if (key.entries.empty() && key.form != Form::kNull) {
      answers.refuse(cat(key.where, ": expected a section, found ", key.shown()),
                     "Give its keys between braces.");
    } else {
      continue;
    }
    answered_.insert(path);
  }
}

void ConfigKeys::answer(const Setting& key, const TrainerFlag& rule, Answers& answers) const {
  if (rule.answer == TrainerFlag::Answer::kNoEffect) {
    return answers.no_effect(key.name, rule.reason);
  }
  const auto enabled = keys_.find(key.name + ".enabled");
  const bool is_idle = enabled == keys_.end()
                           ? !key.decides() || rule.is_idle(key)
                           : !enabled->second.decides() || enabled->second.truth() == false;
  if (is_idle) return answers.no_effect(key.name, "Quadriga already works that way.");
  answers.refuse(cat(key.where, ": not supported"), cat(rule.reason, " Leave the key out."));
}

void ConfigKeys::refuse_unknown(const Setting& key, Answers& answers) const {
  const std::string name = last_name(key.name);
  std::vector<std::string> neighbours;
  std::optional<std::string> guess;  // a key in the wrong section is likelier than a slip
  for (const std::string& path : known_) {
    if (section_of(path) == section_of(key.name)) neighbours.push_back(last_name(path));
    if (last_name(path) == name && !guess) guess = path;
  }
  if (!guess) guess = nearest(name, neighbours);
  answers.refuse(cat(key.where, ": unknown key"),
                 guess ? cat("Did you mean ", *guess, "?")
                       : "It might change the result, so it is not passed over. Leave it out.");
}

bool truth_of(const Setting& key) {
  std::optional<bool> truth;
  Option(key.name, &truth, "", "").set(key);
  return truth.value_or(false);
}

int64_t count_of(const Setting& key) {
  std::optional<int64_t> count;
  Option(key.name, &count, "", "").at_least(0).set(key);
  return count.value_or(0);
}

double share_of(const Setting& key) {
  std::optional<double> share;
  Option(key.name, &share, "", "").at_least(0).at_most(1).set(key);
  return share.value_or(0);
}

std::string choice_of(const Setting& key, std::vector<std::string> choices) {
  std::string choice;
  Option(key.name, &choice, "", "").choices(std::move(choices)).set(key);
  return choice;
}

}  // namespace quadriga
