#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "quadriga/base/json.h"

namespace quadriga::classification {

enum class Problem : uint8_t { kOneLabel, kSeveralLabels, kRegression };

// As a config's "problem_type" spells it.
std::string name_of(Problem problem);

// What one cell or JSON value says. `place` names its row.
struct LabelCell {
  std::vector<std::string> names;  // a whole number is its digits
  bool is_list = false;

  static LabelCell read(const Json& value, const std::string& delimiter, const std::string& place);
};

// What a training file's labels are like.
struct LabelSurvey {
  std::set<std::string> names;  // up to a limit, which only numbers may pass
  bool has_lists = false, has_fractions = false;
  bool all_are_flag_pairs = true;  // [0, 1] or [1, 0]
  std::string first_word;          // where a label is first not a number, and that label

  void add(const LabelCell& cell, const std::string& place);
  // By value if they are all whole numbers.
  std::vector<std::string> sorted(const std::string& file) const;
};

struct Gold {
  std::vector<int64_t> ids;  // Labels::size() stands for a label that the model lacks
  double value = 0;          // in regression
  std::string unknown;       // the name of such a label
};

class Labels {
 public:
  // The numbers 0, 1, ... in a file stand for `numbered`, or else for `names`.
  Labels(Problem problem, std::vector<std::string> names, std::string delimiter,
         std::vector<std::string> numbered = {});

  Problem problem() const { return problem_; }
  const std::vector<std::string>& names() const { return names_; }
  const std::vector<std::string>& numbered() const { return numbered_; }
  const std::string& delimiter() const { return delimiter_; }
  int64_t size() const { return std::ssize(names_); }

  // By its name or, unless some names are numbers, by its number.
  std::optional<int64_t> id(const std::string& name) const;
  // None for a row without a label: a null, an empty cell, or the -1 of a published test set.
  std::optional<Gold> gold(const Json& value, const std::string& place) const;

 private:
  Problem problem_;
  std::vector<std::string> names_, numbered_;
  std::string delimiter_;
  std::map<std::string, int64_t> ids_;
};

}  // namespace quadriga::classification
