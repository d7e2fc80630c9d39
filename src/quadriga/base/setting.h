#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace quadriga {

// What the user wrote for one option, as a flag or in a run file. Values stay text until they meet
// the option, whose type decides what "no" or "007" means.
struct Setting {
  enum class Form : uint8_t {
    kWords,    // the words after a flag, perhaps none, or a file's scalar
    kList,     // a file's list of scalars
    kMapping,  // any other structure in a file; no words
    kNull,     // leaves the default
  };

  std::string name;   // without dashes in front, and with underscores inside
  std::string where;  // opens a message about it: "--seed" or "run.yaml:3: seed"
  Form form = Form::kWords;
  std::vector<std::string> words;
  // A mapping's own keys, down to the depth of a DeepSpeed config.
  std::vector<Setting> entries;

  // Whether the value is a credential, to be kept out of every message.
  bool is_secret() const;
  // The value as a message shows it.
  std::string shown() const;
  // The value as a switch: on when there is no word. Nothing if it is no switch's value.
  std::optional<bool> truth() const;
  // For a key of a config: false if it is null or "auto", which leave the value to the flags.
  bool decides() const;
  // The same place with another value.
  Setting with(std::string word) const { return {name, where, Form::kWords, {std::move(word)}}; }
  // Throws the UserError for a value that is not what `expected` describes.
  [[noreturn]] void reject(const std::string& expected, const std::string& remedy) const;
};

// "max-steps" and "max_steps" are one name.
std::string option_name(std::string written);

bool is_secret_option(const std::string& name);

// true, yes, on, 1, ... and their opposites, in any case.
std::optional<bool> parse_truth(std::string word);

}  // namespace quadriga
