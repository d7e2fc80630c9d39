#include "quadriga/metrics/bleu.h"

#include <algorithm>
#include <cmath>

#include "quadriga/metrics/ngrams.h"

namespace quadriga {

Bleu::Bleu(std::string_view target_language) : spaced_(token_spacer_for(target_language)) {}

void Bleu::add(std::string_view output, std::string_view reference) {
  Symbols<std::u32string> symbols;
  const auto tokens_of = [&](std::string_view text) {
    std::u32string tokens;
    std::u32string token;
    for (const char32_t c : spaced_(characters_of(text)) + U' ') {
      if (!separates_words(c)) {
        token += c;
      } else if (!token.empty()) {
        tokens += symbols(token);
        token.clear();
      }
    }
    return tokens;
  };
  const std::u32string written = tokens_of(output);
  const std::u32string wanted = tokens_of(reference);
  for (size_t i = 0; i < orders_.size(); ++i) orders_[i] += ngram_overlap(written, wanted, i + 1);
}

void Bleu::merge(const Bleu& other) {
  for (size_t i = 0; i < orders_.size(); ++i) orders_[i] += other.orders_[i];
}

double Bleu::score() const {
  const Overlap& tokens = orders_.front();
  if (tokens.shared == 0 || orders_.back().output == 0) return 0;
  double log_precisions = 0;
  int64_t halvings = 1;  // the orders without a match count as 1/2, 1/4, ... of one
  for (const Overlap& order : orders_) {
    if (order.shared == 0) halvings *= 2;
    log_precisions +=
        std::log(order.shared > 0 ? order.precision() : ratio(1, halvings * order.output));
  }
  const double log_brevity = std::min(0.0, 1 - ratio(tokens.reference, tokens.output));
  return 100 * std::exp(log_brevity + log_precisions / static_cast<double>(orders_.size()));
}

}  // namespace quadriga
