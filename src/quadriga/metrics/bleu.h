#pragma once

#include <array>
#include <string_view>

#include "quadriga/metrics/bleu_tokens.h"
#include "quadriga/metrics/overlap.h"

namespace quadriga {

// Corpus BLEU as sacreBLEU gives it by default: 13a tokens, case kept, exponential smoothing.
class Bleu {
 public:
  // Chinese (zh, zh_CN, zho_Hans, ...) takes sacreBLEU's `zh` tokens. Japanese and Korean take its
  // `char` tokens, since its own choice for them needs MeCab and a dictionary.
  explicit Bleu(std::string_view target_language = {});

  void add(std::string_view output, std::string_view reference);
  void merge(const Bleu& other);

  // From 0 to 100.
  double score() const;

 private:
  TokenSpacer spaced_;
  std::array<Overlap, 4> orders_;
};

}  // namespace quadriga
