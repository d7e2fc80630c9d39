#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace quadriga {

// ROUGE as the rouge-score package gives it with stemming. Only a-z and 0-9 make words.
class Rouge {
 public:
  // For rougeLsum, a text's sentences are its lines.
  void add(std::string_view output, std::string_view reference);
  void merge(const Rouge& other);

  // rouge1, rouge2, rougeL and rougeLsum: the examples' mean F-measure, from 0 to 100.
  std::map<std::string, double> scores() const;

 private:
  std::map<std::string, double> sums_ = {
      {"rouge1", 0}, {"rouge2", 0}, {"rougeL", 0}, {"rougeLsum", 0}};
  int64_t examples_ = 0;
};

// By Unicode's rules for sentences, trimmed, and without blank lines.
std::string one_sentence_a_line(std::string_view text);

}  // namespace quadriga
