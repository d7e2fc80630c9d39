#include <algorithm>
#include <sstream>

#include "quadriga/base/command_line.h"
#include "quadriga/base/strings.h"
#include "quadriga/base/trainer_flags.h"

namespace quadriga {
namespace {

struct Group {
  std::string title;
  std::vector<const Option*> options;
};

// In order of first appearance; several owners may add to one group.
std::vector<Group> groups(const OptionSet& set) {
  std::vector<Group> groups;
  for (const Option& option : set.options()) {
    auto group = std::ranges::find(groups, option.group(), &Group::title);
    if (group == groups.end()) group = groups.insert(group, {option.group()});
    group->options.push_back(&option);
  }
  return groups;
}

std::string flags(const Option& option, std::string_view mark = "") {
  std::vector<std::string> flags;
  for (const std::string& name : option.names()) flags.push_back(cat(mark, "--", name, mark));
  return join(flags);
}

std::string indented_paragraph(const std::string& text) {
  constexpr size_t kWidth = 80;
  const std::string indent(5, ' ');
  std::string lines;
  std::string line = indent;
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    if (line != indent && line.size() + 1 + word.size() > kWidth) {
      lines += line + "\n";
      line = indent;
    }
    line += " " + word;
  }
  return lines + line + "\n";
}

std::string table_row(const std::vector<std::string>& cells) {
  std::string row = "|";
  for (const std::string& cell : cells) {
    row += ' ';
    for (const char c : cell) row += c == '|' ? "\\|" : std::string(1, c);
    row += " |";
  }
  return row + "\n";
}

std::string table_head(const std::string& title, const std::vector<std::string>& columns) {
  return cat("### ", title, "\n\n", table_row(columns),
             table_row(std::vector<std::string>(columns.size(), "---")));
}

std::string trainer_flag_rows(const OptionSet& train, TrainerFlag::Answer answer) {
  std::vector<std::vector<std::string>> rows;  // flags, reason
  for (const TrainerFlag& flag : trainer_flags()) {
    if (flag.answer != answer || train.find(flag.name) != nullptr) continue;
    std::string cell = cat("`--", flag.name, "`");
    if (answer == TrainerFlag::Answer::kRefused && !flag.is_switch() && !flag.idle_values.empty()) {
      cell += cat(" (other than ", join(flag.idle_values), ")");
    }
    if (!rows.empty() && rows.back().back() == flag.reason) {
      rows.back().front() += ", " + cell;
    } else {
      rows.push_back({cell, std::string(flag.reason)});
    }
  }
  std::string text;
  for (const auto& row : rows) text += table_row(row);
  return text;
}

}  // namespace

std::string help_text(const OptionSet& options) {
  std::vector<std::string> sections;
  for (const Group& group : groups(options)) {
    std::string text = group.title + ":\n";
    for (const Option* option : group.options) {
      std::vector<std::string> facts;
      if (!option->is_switch()) facts.push_back(option->expected());
      if (option->is_required()) {
        facts.emplace_back("required");
      } else if (!option->default_text().empty()) {
        facts.push_back("default " + option->default_text());
      }
      const std::string note = facts.empty() ? "" : cat(" [", join(facts, "; "), "]");
      text += cat("  ", flags(*option), "\n", indented_paragraph(option->help() + note));
    }
    sections.push_back(text);
  }
  return join(sections, "\n");
}

std::string reference_markdown(const OptionSet& options) {
  std::vector<std::string> sections;
  for (const Group& group : groups(options)) {
    std::string text = table_head(group.title, {"Flag", "Meaning", "Takes", "Default"});
    for (const Option* option : group.options) {
      const std::string& value = option->default_text();
      const std::string shown = value.empty() ? "" : cat("`", value, "`");
      text += table_row({flags(*option, "`"), option->help(), option->expected(),
                         option->is_required() ? "required" : shown});
    }
    sections.push_back(text);
  }
  return join(sections, "\n");
}

std::string trainer_flags_markdown(const OptionSet& train) {
  return cat(table_head("Mapped onto the options above", {"Flags", "Meaning"}),
             trainer_flag_rows(train, TrainerFlag::Answer::kMapped),
             "\nSee [DeepSpeed and FSDP settings](deepspeed.md).\n\n",
             table_head("Accepted, with no effect", {"Flags", "Reason"}),
             trainer_flag_rows(train, TrainerFlag::Answer::kNoEffect), "\n",
             table_head("Refused, unless off or unset", {"Flags", "Reason"}),
             trainer_flag_rows(train, TrainerFlag::Answer::kRefused));
}

}  // namespace quadriga
