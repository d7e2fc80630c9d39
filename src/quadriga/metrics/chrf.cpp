#include "quadriga/metrics/chrf.h"

#include "quadriga/metrics/ngrams.h"

namespace quadriga {
namespace {

std::u32string without_spaces(std::string_view text) {
  std::u32string characters = characters_of(text);
  std::erase_if(characters, separates_words);
  return characters;
}

}  // namespace

void Chrf::add(std::string_view output, std::string_view reference) {
  const std::u32string written = without_spaces(output);
  const std::u32string wanted = without_spaces(reference);
  // An order that is longer than the reference does not count against the output.
  for (size_t i = 0; i < orders_.size() && i < wanted.size(); ++i) {
    orders_[i] += ngram_overlap(written, wanted, i + 1);
  }
}

void Chrf::merge(const Chrf& other) {
  for (size_t i = 0; i < orders_.size(); ++i) orders_[i] += other.orders_[i];
}

double Chrf::score() const {
  double precision = 0;
  double recall = 0;
  int orders = 0;
  for (const Overlap& order : orders_) {
    if (order.output == 0) continue;
    precision += order.precision();
    recall += order.recall();
    ++orders;
  }
  if (precision == 0) return 0;
  constexpr double kBetaSquared = 4;
  return 100 * (1 + kBetaSquared) * precision * recall / (kBetaSquared * precision + recall) /
         orders;
}

}  // namespace quadriga
