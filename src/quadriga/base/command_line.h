#pragma once

#include <string>
#include <vector>

#include "quadriga/base/options.h"

namespace quadriga {

// Sets `options` from the words after the command: perhaps a JSON or YAML run file, then flags,
// which override it. Of several values for one option, the last counts.
//
// A name that `options` lacks is looked up in `train`, the options of the train command, and then
// in the table of Trainer flags. It is logged as having no effect, refused, or, like --deepspeed,
// mapped onto `options`. Every fault is a UserError, and nothing is logged then.
void parse_command_line(const std::vector<std::string>& args, OptionSet& options,
                        const OptionSet& train = {});

// The same for a library's caller, whose settings are the text of a JSON object.
void parse_keywords(const std::string& json, OptionSet& options, const OptionSet& train = {});

// The options by group, with their defaults, for a terminal.
std::string help_text(const OptionSet& options);

// The same as Markdown: a heading of level 3 and a table for each group.
std::string reference_markdown(const OptionSet& options);

// Markdown tables of the Trainer flags that `train` lacks: mapped, without effect, and refused.
std::string trainer_flags_markdown(const OptionSet& train);

}  // namespace quadriga
