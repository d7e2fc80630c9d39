#include "quadriga/base/setting.h"

#include <algorithm>
#include <cctype>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"

namespace quadriga {

bool Setting::is_secret() const { return is_secret_option(name); }

std::string Setting::shown() const {
  if (form == Form::kMapping) return "a nested value";
  if (form == Form::kList) return "a list";
  if (words.empty()) return "no value";
  if (is_secret()) return counted(std::ssize(words), "hidden value");
  return quote(join(words, " "));
}

std::optional<bool> Setting::truth() const {
  if (form != Form::kWords || words.size() > 1) return std::nullopt;
  return words.empty() ? true : parse_truth(words.front());
}

bool Setting::decides() const {
  return form != Form::kNull && (words.size() != 1 || words.front() != "auto");
}

void Setting::reject(const std::string& expected, const std::string& remedy) const {
  throw UserError(cat(where, ": expected ", expected, ", found ", shown()), remedy);
}

std::string option_name(std::string written) {
  std::ranges::replace(written, '-', '_');
  return written;
}

bool is_secret_option(const std::string& name) {
  return name == "token" || name.ends_with("_token");
}

std::optional<bool> parse_truth(std::string word) {
  std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::tolower(c); });
  for (const char* yes : {"true", "t", "yes", "y", "on", "1"}) {
    if (word == yes) return true;
  }
  for (const char* no : {"false", "f", "no", "n", "off", "0"}) {
    if (word == no) return false;
  }
  return std::nullopt;
}

}  // namespace quadriga
