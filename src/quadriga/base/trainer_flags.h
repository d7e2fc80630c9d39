#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "quadriga/base/setting.h"

namespace quadriga {

// A flag of the Hugging Face Trainer, or of its example scripts, that no command declares. Also
// a key in a file that such a flag names.
struct TrainerFlag {
  enum class Answer : uint8_t { kNoEffect, kRefused, kMapped };

  std::string name;
  // Values that ask for nothing beyond what happens anyway. Null and empty are such values too.
  std::vector<std::string> idle_values;
  Answer answer;            // to any other value
  std::string_view reason;  // a sentence

  bool is_switch() const;
  bool is_idle(const Setting& setting) const;
};

// Flags with one answer, as a table gives them.
struct FlagRow {
  TrainerFlag::Answer answer;
  // Words of the form NAME or NAME=IDLE=IDLE... A switch is a flag idle at true or at false.
  const char* flags;
  const char* reason;
  const char* prefix = "";  // of each name
};

std::vector<TrainerFlag> expand_rows(std::span<const FlagRow> rows);

// Flags that share a reason are adjacent.
const std::vector<TrainerFlag>& trainer_flags();

// Null if there is none.
const TrainerFlag* find_trainer_flag(const std::string& name);

}  // namespace quadriga
