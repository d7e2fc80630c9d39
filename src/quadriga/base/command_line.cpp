#include "quadriga/base/command_line.h"

#include <algorithm>
#include <map>
#include <span>

#include "quadriga/base/answers.h"
#include "quadriga/base/deepspeed.h"
#include "quadriga/base/error.h"
#include "quadriga/base/fsdp.h"
#include "quadriga/base/nearest.h"
#include "quadriga/base/run_file.h"
#include "quadriga/base/setting.h"
#include "quadriga/base/strings.h"
#include "quadriga/base/trainer_flags.h"

namespace quadriga {
namespace {

constexpr std::string_view kNegation = "no_";

// Every name that a command answers to.
class Names {
 public:
  Names(const OptionSet& own, const OptionSet& train) : own_(own), train_(train) {}

  bool knows(const std::string& name) const {
    return declared(name) != nullptr || find_trainer_flag(name) != nullptr;
  }

  // The setting under its option's own name, in place of an alias or of no_NAME.
  Setting resolve(Setting setting) const {
    if (!knows(setting.name)) {
      const bool negated = setting.name.starts_with(kNegation);
      if (!negated || !is_switch(setting.name.substr(kNegation.size()))) reject_unknown(setting);
      const std::optional<bool> truth = setting.truth();
      if (!truth) setting.reject("no value", "Give the flag alone.");
      setting.name.erase(0, kNegation.size());
      setting.words = {*truth ? "false" : "true"};
    }
    if (const Option* option = declared(setting.name)) setting.name = option->name();
    return setting;
  }

 private:
  const Option* declared(const std::string& name) const {
    const Option* option = own_.find(name);
    return option != nullptr ? option : train_.find(name);
  }

  bool is_switch(const std::string& name) const {
    if (const Option* option = declared(name)) return option->is_switch();
    const TrainerFlag* flag = find_trainer_flag(name);
    return flag != nullptr && flag->is_switch();
  }

  [[noreturn]] void reject_unknown(const Setting& setting) const {
    std::vector<std::string> names;
    for (const OptionSet* set : {&own_, &train_}) {
      for (const Option& option : set->options()) {
        names.append_range(option.names());
      }
    }
    for (const TrainerFlag& flag : trainer_flags()) names.push_back(flag.name);
    const std::optional<std::string> guess = nearest(setting.name, names);
    const char* dashes = setting.where.starts_with('-') ? "--" : "";
    throw UserError(
        cat(setting.where, ": unknown option"),
        guess ? cat("Did you mean ", dashes, *guess, "?") : "--help lists the options.");
  }

  const OptionSet& own_;
  const OptionSet& train_;
};

// A flag's value is every word up to the next flag. A word with one dash in front is a value, such
// as -1 or the tag -LRB-, unless it is an option's name that has lost a dash.
std::vector<Setting> read_flags(std::span<const std::string> args, const Names& names) {
  std::vector<Setting> settings;
  for (const std::string& arg : args) {
    const std::string flag = arg.substr(0, arg.find_first_of("= "));
    if (flag.starts_with("--")) {
      settings.push_back({option_name(flag.substr(2)), flag});
      if (flag != arg) settings.back().words = {arg.substr(flag.size() + 1)};
    } else if (flag.starts_with('-') && names.knows(option_name(flag.substr(1)))) {
      throw UserError(cat(flag, ": a flag starts with two dashes"), cat("Write -", flag, "."));
    } else if (settings.empty()) {
      throw UserError(
          cat("expected a flag, found ", quote(flag)),
          "A flag starts with two dashes. Only one .json or .yaml file may come first.");
    } else {
      settings.back().words.push_back(arg);
    }
  }
  return settings;
}

std::vector<Setting> read_settings(std::span<const std::string> args, const Names& names) {
  std::vector<Setting> written;
  if (!args.empty() && !args.front().starts_with('-') && is_run_file(args.front())) {
    written = read_run_file(args.front());
    args = args.subspan(1);
  }
  written.append_range(read_flags(args, names));
  return written;
}

// One setting for each option that the user named: the last. A null never overrides, because a dump
// from Python holds an option's value beside a null for its alias.
std::vector<Setting> last_of_each(std::vector<Setting> written, const Names& names) {
  std::vector<Setting> settings;
  for (Setting& raw : written) {
    Setting setting = names.resolve(std::move(raw));
    if (setting.form == Setting::Form::kNull) continue;
    std::erase_if(settings, [&](const Setting& earlier) { return earlier.name == setting.name; });
    settings.push_back(std::move(setting));
  }
  return settings;
}

// Why a Trainer flag has no effect. Refuses one that would have had.
std::string_view excuse(const TrainerFlag& flag, const Setting& setting) {
  if (flag.is_switch() && !setting.truth()) setting.reject("true or false", "Give one of those.");
  if (flag.is_idle(setting)) return "Quadriga already works that way.";
  if (flag.answer == TrainerFlag::Answer::kNoEffect) return flag.reason;
  const bool show_value = !flag.is_switch() && !setting.words.empty() && !setting.is_secret();
  const std::string value = show_value ? quote(join(setting.words, " ")) + " is " : "";
  throw UserError(cat(setting.where, ": ", value, "not supported"),
                  cat(flag.reason, " Leave the option out."));
}

// Comes after all other flags are set, since what is mapped is checked against them.
void map_flags(const std::map<std::string, Setting>& flags, Answers& answers) {
  const auto find = [&](const std::string& name) {
    return flags.contains(name) ? &flags.at(name) : nullptr;
  };
  if (const Setting* flag = find("deepspeed")) map_deepspeed(*flag, answers);
  if (const Setting* flag = find("sharded_ddp")) map_sharded_ddp(*flag, answers);
  if (const Setting* flag = find("fsdp")) {
    map_fsdp(*flag, find("fsdp_config"), answers);
  } else if (find("fsdp_config") != nullptr) {
    answers.no_effect("--fsdp_config", "It is read only with --fsdp.");
  }
}

void apply(std::vector<Setting> written, OptionSet& options, const OptionSet& train) {
  Answers answers(options);
  std::map<std::string, Setting> to_map;
  for (const Setting& setting : last_of_each(std::move(written), Names(options, train))) {
    const TrainerFlag* flag = find_trainer_flag(setting.name);
    if (Option* option = options.find(setting.name)) {
      option->set(setting);
    } else if (train.find(setting.name) != nullptr) {
      answers.no_effect("--" + setting.name, kOnlyInTraining);
    } else if (flag->answer == TrainerFlag::Answer::kMapped && !flag->is_idle(setting)) {
      to_map[setting.name] = setting;
    } else {
      answers.no_effect("--" + setting.name, excuse(*flag, setting));
    }
  }
  map_flags(to_map, answers);
  answers.check();
  options.check_required();
  answers.log();
}

}  // namespace

void parse_command_line(const std::vector<std::string>& args, OptionSet& options,
                        const OptionSet& train) {
  apply(read_settings(args, Names(options, train)), options, train);
}

void parse_keywords(const std::string& json, OptionSet& options, const OptionSet& train) {
  std::vector<Setting> written = read_json_settings(json, "keywords");
  for (Setting& setting : written) setting.where = setting.name;
  apply(std::move(written), options, train);
}

}  // namespace quadriga
